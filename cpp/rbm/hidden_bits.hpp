// Binary hidden states at one bit a unit, so that those of all chains fit in the nearest cache.
#pragma once

#include "rbm/batch.hpp"

namespace boltz {

class HiddenBits {
 public:
  void pack(const Context& context, const Hidden& hidden) {
    width_ = int(hidden.values.stride);
    n_words_ = ceil_div(width_, kSpan);
    words_.resize(size_t(hidden.size()) * n_words_);
    for_each_row(context, hidden.size(), width_ / 4, [&](int r, int) {
      for (int begin = 0; begin < width_; begin += kSpan) {
        Words bits{};
        for (int j = std::min(width_, begin + kSpan) - kLanes; j >= begin; j -= kLanes) {
          bits = bits >> 1 | (Words(load(hidden.values[r] + j) != 0) << 31);
        }
        words_[size_t(r) * n_words_ + begin / kSpan] = bits;
      }
    });
  }

  // The sum of w over the units that are on in row r.
  float dot(int r, const float* w) const {
    const Words* word = &words_[size_t(r) * n_words_];
    Floats totals[4] = {};
    for (int begin = 0; begin < width_; begin += kSpan) {
      const int end = std::min(width_, begin + kSpan);
      Words bits = *word++;
      int j = begin;
      for (; j + 4 * kLanes <= end; j += 4 * kLanes, bits <<= 4) {
        for (int k = 0; k < 4; ++k) totals[k] += load_where(bits << k, w + j + k * kLanes);
      }
      for (; j < end; j += kLanes, bits <<= 1) totals[0] += load_where(bits, w + j);
    }
    return sum((totals[0] + totals[1]) + (totals[2] + totals[3]));
  }

 private:
  // A word holds 32 vectors of units, lane for lane, with the first in its top bit.
  static constexpr int kSpan = 32 * kLanes;

  int width_ = 0, n_words_ = 0;
  std::vector<Words> words_;
};

}  // namespace boltz
