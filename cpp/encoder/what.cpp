#include "encoder/what.hpp"

#include <algorithm>
#include <cmath>

#include "core/simd_reduce.hpp"

namespace boltz::encoder {
namespace {

struct Winner {
  int index;
  float value;
};

// The largest of n_vectors * kLanes numbers, the first of them if several tie.
inline Winner arg_max(const Floats* values, int n_vectors) {
  Floats largest = values[0];
  for (int j = 1; j < n_vectors; ++j) largest = max(largest, values[j]);
  largest = spread_max(largest);
  int index = 0;
  for (int j = n_vectors - 1; j >= 0; --j) {
    const unsigned hits = bit_mask(values[j] == largest);
    const int first = j * kLanes + std::countr_zero(hits);
    index += (first - index) & -int(hits != 0);  // a branch here would be a coin toss
  }
  return {index, largest[0]};
}

}  // namespace

Matcher::Matcher(const Codebook& book)
    : book_(book),
      n_vectors_(ceil_div(book.n_filters, kLanes)),
      reach_((book.window - 1) / 2),
      span_(book.width + book.window - 1),
      taps_(size_t(book.window) * book.window * n_vectors_),
      dots_(size_t(book.window) * span_ * n_vectors_),
      squares_(size_t(book.window) * span_) {
  const size_t area = size_t(book.window) * book.window;
  for (int f = 0; f < n_vectors_ * kLanes; ++f) {
    // Spare lanes repeat filter 0, and so lose every tie.
    const float* filter = book.filters + (f < book.n_filters ? f : 0) * area;
    for (size_t k = 0; k < area; ++k) {
      taps_[k * n_vectors_ + f / kLanes][f % kLanes] = filter[area - 1 - k];
    }
  }
}

void Matcher::match(const Row& image, std::vector<Match>& matches) {
  matches.clear();
  const Entry *pixel = image.data(), *const last = pixel + image.size();
  for (int y = 0, open_until = 0; y < book_.height + reach_; ++y) {
    const Entry* const first = pixel;
    while (pixel != last && pixel->index < int64_t(y + 1) * book_.width) ++pixel;
    if (pixel != first) {
      add_row(y, first, pixel);
      open_until = y + book_.window;
    }
    if (y >= reach_ && y < open_until) close_row(y - reach_, matches);
  }
}

void Matcher::add_row(int y, const Entry* begin, const Entry* end) {
  const int n_vectors = n_vectors_, run = book_.window * n_vectors, origin = y * book_.width;
  for (int k = std::max(0, reach_ - y); k < book_.window; ++k) {
    const int patch_y = y - reach_ + k;
    if (patch_y >= book_.height) break;
    const Floats* const taps = &taps_[size_t(k) * run];
    Floats* const dots = &dots_[slot(patch_y) * n_vectors];
    double* const squares = &squares_[slot(patch_y)];
    for (const Entry* pixel = begin; pixel != end; ++pixel) {
      const size_t x = pixel->index - origin;
      const float value = pixel->value;
      Floats* const patches = dots + x * n_vectors;
#pragma GCC unroll 4
      for (int j = 0; j < run; ++j) patches[j] += value * taps[j];
      squares[x + book_.window / 2] += double(value) * value;
    }
  }
}

void Matcher::close_row(int y, std::vector<Match>& matches) {
  const int n_vectors = n_vectors_, window = book_.window;
  Floats* const dots = &dots_[slot(y) * n_vectors];
  double* const squares = &squares_[slot(y)];
  for (int x = 0; x < book_.width; ++x) {
    double squared_norm = 0;
    for (int k = 0; k < window; ++k) squared_norm += squares[x + k];
    if (squared_norm == 0) continue;
    const Winner winner = arg_max(dots + size_t(x + reach_) * n_vectors, n_vectors);
    const float cosine = winner.value / float(std::sqrt(squared_norm));
    matches.push_back({y, x, winner.index, std::max(-1.f, std::min(1.f, cosine))});
  }
  std::fill_n(dots, size_t(span_) * n_vectors, Floats{});
  std::fill_n(squares, span_, 0.0);
}

}  // namespace boltz::encoder
