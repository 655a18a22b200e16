#include "encoder/what.hpp"

#include <algorithm>
#include <cmath>

namespace boltz::encoder {
namespace {

int largest_exponent(const Row& image) {
  int biased = 0;
  for (const Entry& pixel : image) {
    biased = std::max(biased, std::bit_cast<int>(pixel.value) >> 23 & 255);
  }
  return biased - 127;
}

}  // namespace

Matcher::Matcher(const Codebook& book, double min_contrast)
    : book_(book),
      faint_share_(float(min_contrast * min_contrast)),
      depth_(book.window * book.channels),
      stride_(size_t(book.width) + book.window + kLanes),
      canvas_(stride_ * (book.height + book.window - 1) * book.channels),
      squares_(canvas_.size()),
      inked_(canvas_.size() / stride_) {
  const size_t size = book.filter_size(), window = book.window, channels = book.channels;
  for (int first = 0; first < book.n_filters; first += kFilters) {
    for (size_t k = 0; k < size; ++k) {
      const size_t line = k / window, dx = k % window;
      const size_t tap = (line / channels * window + dx) * channels + line % channels;
      for (int f = first; f < first + kFilters; ++f) {
        taps_.push_back(f < book.n_filters ? book.filters[f * size + tap] : NAN);  // NaN never wins
      }
    }
  }
  for (size_t k = 0; k < book.width * channels; ++k) {
    places_.push_back(k % channels * stride_ + k / channels);
  }
}

void Matcher::match(const Row& image, float floor, std::vector<Match>& matches) {
  paint(image);
  find_strips();
  drop_faint_patches();
  while (strips_.size() % kStrips) strips_.push_back(Strip{0, 0, strips_.back().lines});
  for (size_t s = 0; s < strips_.size(); s += kStrips) find_winners(&strips_[s]);
  matches.resize(strips_.size() * kLanes);
  Match* next = matches.data();
  for (const Strip& strip : strips_) {
    const unsigned inside = (1u << std::min(kLanes, book_.width - strip.x)) - 1;
    const unsigned kept = bit_mask((strip.squared_norms > 0) & (strip.cosines > floor)) & inside;
    for (int lane = 0; lane < kLanes; ++lane) {
      *next = {strip.y, strip.x + lane, strip.filters[lane], strip.cosines[lane]};
      next += kept >> lane & 1;
    }
  }
  matches.resize(next - matches.data());
}

double Matcher::contrast() const { return std::sqrt(max_energy_) / book_.window / scale_; }

void Matcher::paint(const Row& image) {
  // Cosines ignore scale, and this one keeps the squares of any image within a float's range.
  const double scale = scale_ = std::ldexp(1.0, 40 - largest_exponent(image));
  const int window = book_.window, width = book_.width, margin = window / 2;
  const int channels = book_.channels, row_size = width * channels;
  std::ranges::fill(canvas_, 0.f);
  std::ranges::fill(squares_, 0.f);
  std::ranges::fill(inked_, Span{width, 0});
  for (auto pixel = image.begin(); pixel != image.end();) {
    const int row = pixel->index / row_size, origin = row * row_size;
    const int first = (pixel->index - origin) / channels;
    const size_t top = size_t(row + margin) * channels;
    float* const lines = &canvas_[top * stride_ + margin];
    for (; pixel != image.end() && pixel->index - origin < row_size; ++pixel) {
      lines[places_[pixel->index - origin]] = float(pixel->value * scale);
    }
    const int last = (pixel[-1].index - origin) / channels;
    const Span reached{std::max(0, first + margin - window + 1),
                       std::min(width, last + margin + 1)};
    std::fill_n(&inked_[top], channels, reached);
  }
  for (size_t y = 0; y < inked_.size(); ++y) {
    for (int x = inked_[y].begin; x < inked_[y].end; x += kLanes) {
      Floats total{};
      for (int dx = 0; dx < window; ++dx) {
        const Floats pixels = load(&canvas_[y * stride_ + x + dx]);
        total += pixels * pixels;
      }
      store(&squares_[y * stride_ + x], total);
    }
  }
}

void Matcher::find_strips() {
  const int depth = depth_;
  strips_.clear();
  for (int y = 0; y < book_.height; ++y) {
    const size_t top = size_t(y) * book_.channels;
    Span reached = inked_[top];
    for (int dy = 1; dy < depth; ++dy) {
      reached.begin = std::min(reached.begin, inked_[top + dy].begin);
      reached.end = std::max(reached.end, inked_[top + dy].end);
    }
    for (int x = reached.begin; x < reached.end; x += kLanes) {
      Floats squared_norms{};
      int blank_above = 0, blank_below = 0;
      for (int dy = 0; dy < depth; ++dy) {
        const Floats squares = load(&squares_[(top + dy) * stride_ + x]);
        const int blank = bit_mask(squares > 0) == 0;
        squared_norms += squares;
        blank_above += blank & (blank_above == dy);
        blank_below = (blank_below + 1) * blank;
      }
      if (blank_above == depth) continue;
      strips_.push_back(Strip{y, x, {blank_above, depth - blank_below}, squared_norms});
    }
  }
}

// A lane past the image's edge holds a part of the last patch, so it is never the largest.
void Matcher::drop_faint_patches() {
  Floats largest{};
  for (const Strip& strip : strips_) largest = max(largest, strip.squared_norms);
  max_energy_ = fold(largest, larger);
  const float faint = faint_share_ * max_energy_;
  for (Strip& strip : strips_) {
    strip.squared_norms = strip.squared_norms > faint ? strip.squared_norms : Floats{};
  }
  std::erase_if(strips_, [](const Strip& strip) { return !bit_mask(strip.squared_norms > 0); });
}

void Matcher::find_winners(Strip* strips) const {
  const size_t window = book_.window;
  const float* corners[kStrips];
  Floats best[kStrips];
  Ints winner[kStrips] = {}, filter{};
  Span lines = strips[0].lines;
  for (int s = 0; s < kStrips; ++s) {
    corners[s] = &canvas_[strips[s].y * stride_ * book_.channels + strips[s].x];
    best[s] = broadcast(-INFINITY);
    lines = {std::min(lines.begin, strips[s].lines.begin),
             std::max(lines.end, strips[s].lines.end)};
  }
  for (int first = 0; first < book_.n_filters; first += kFilters) {
    const float* taps = &taps_[(size_t(first) * depth_ + lines.begin * kFilters) * window];
    Floats dots[kFilters][kStrips] = {};
    for (int dy = lines.begin; dy < lines.end; ++dy) {
      for (size_t k = dy * stride_; k < dy * stride_ + window; ++k, taps += kFilters) {
        for (int f = 0; f < kFilters; ++f) {
          for (int s = 0; s < kStrips; ++s) dots[f][s] += taps[f] * load(corners[s] + k);
        }
      }
    }
    for (int f = 0; f < kFilters; ++f, filter += 1) {
      for (int s = 0; s < kStrips; ++s) {
        // Integer instructions leave the multipliers free.
        const Floats raised = max(dots[f][s], best[s]);
        winner[s] = larger(winner[s], filter & ~(Ints(raised) == Ints(best[s])));
        best[s] = raised;
      }
    }
  }
  for (int s = 0; s < kStrips; ++s) {
    const Floats cosines = best[s] / sqrt(strips[s].squared_norms);
    strips[s].cosines = min(broadcast(1.f), max(broadcast(-1.f), cosines));
    strips[s].filters = winner[s];
  }
}

}  // namespace boltz::encoder
