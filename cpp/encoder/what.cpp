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

Matcher::Matcher(const Codebook& book)
    : book_(book),
      stride_(size_t(book.width) + book.window + kLanes),
      canvas_(stride_ * (book.height + book.window - 1)),
      squares_(canvas_.size()),
      inked_(book.height + book.window - 1) {
  const size_t area = size_t(book.window) * book.window;
  for (int first = 0; first < book.n_filters; first += kFilters) {
    for (size_t k = 0; k < area; ++k) {
      for (int f = first; f < first + kFilters; ++f) {
        taps_.push_back(f < book.n_filters ? book.filters[f * area + k] : NAN);  // NaN never wins
      }
    }
  }
}

void Matcher::match(const Row& image, float floor, std::vector<Match>& matches) {
  paint(image);
  find_strips();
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

void Matcher::paint(const Row& image) {
  // Cosines ignore scale, and this one keeps the squares of any image within a float's range.
  const double scale = std::ldexp(1.0, 40 - largest_exponent(image));
  const int window = book_.window, width = book_.width, margin = window / 2;
  std::ranges::fill(canvas_, 0.f);
  std::ranges::fill(squares_, 0.f);
  std::ranges::fill(inked_, Span{width, 0});
  for (auto pixel = image.begin(); pixel != image.end();) {
    const int row = pixel->index / width, origin = row * width, first = pixel->index - origin;
    float* const line = &canvas_[(row + margin) * stride_ + margin];
    for (; pixel != image.end() && pixel->index - origin < width; ++pixel) {
      line[pixel->index - origin] = float(pixel->value * scale);
    }
    const int last = pixel[-1].index - origin;
    inked_[row + margin] = {std::max(0, first + margin - window + 1),
                            std::min(width, last + margin + 1)};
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
  const int window = book_.window;
  strips_.clear();
  for (int y = 0; y < book_.height; ++y) {
    Span reached = inked_[y];
    for (int dy = 1; dy < window; ++dy) {
      reached.begin = std::min(reached.begin, inked_[y + dy].begin);
      reached.end = std::max(reached.end, inked_[y + dy].end);
    }
    for (int x = reached.begin; x < reached.end; x += kLanes) {
      Floats squared_norms{};
      int blank_above = 0, blank_below = 0;
      for (int dy = 0; dy < window; ++dy) {
        const Floats squares = load(&squares_[(y + dy) * stride_ + x]);
        const int blank = bit_mask(squares > 0) == 0;
        squared_norms += squares;
        blank_above += blank & (blank_above == dy);
        blank_below = (blank_below + 1) * blank;
      }
      if (blank_above == window) continue;
      strips_.push_back(Strip{y, x, {blank_above, window - blank_below}, squared_norms});
    }
  }
  while (strips_.size() % kStrips) strips_.push_back(Strip{0, 0, strips_.back().rows});
}

void Matcher::find_winners(Strip* strips) const {
  const size_t window = book_.window;
  const float* corners[kStrips];
  Floats best[kStrips];
  Ints winner[kStrips] = {}, filter{};
  Span rows = strips[0].rows;
  for (int s = 0; s < kStrips; ++s) {
    corners[s] = &canvas_[strips[s].y * stride_ + strips[s].x];
    best[s] = broadcast(-INFINITY);
    rows = {std::min(rows.begin, strips[s].rows.begin), std::max(rows.end, strips[s].rows.end)};
  }
  for (int first = 0; first < book_.n_filters; first += kFilters) {
    const float* taps = &taps_[(first * window + rows.begin * kFilters) * window];
    Floats dots[kFilters][kStrips] = {};
    for (int dy = rows.begin; dy < rows.end; ++dy) {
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
