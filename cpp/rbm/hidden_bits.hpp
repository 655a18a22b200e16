// Binary hidden states at one bit a unit, so that those of all chains fit in the nearest cache.
#pragma once

#include "core/shorts.hpp"
#include "rbm/batch.hpp"

namespace boltz {

class HiddenBits {
 public:
  void pack(const Context& context, const Hidden& hidden) {
    width_ = int(hidden.values.stride);
    n_words_ = ceil_div(width_, kSpan);
    words_.resize(size_t(hidden.size()) * n_words_);
    for_each_row(context, hidden.size(), width_ / 4, [&](int r, int) {
      const auto is_on = [&](int j) { return Words(load(hidden.values[r] + j) != 0); };
      for (int begin = 0; begin < width_; begin += kSpan) {
        Words bits{};
        for (int j = std::min(width_, begin + kSpan) - kPadding; j >= begin; j -= kPadding)
          bits = bits >> 1 | (is_on(j) & 1u << 15) | is_on(j + kLanes) << 31;
        words_[size_t(r) * n_words_ + begin / kSpan] = bits;
      }
    });
  }

  // Lanes that add up to the sum of w over the units that are on in row r.
  Floats terms(int r, const float* w) const {
    Floats totals[4] = {};
    for_each_pair(r, [&](int v, int parity, Words bits) {
      totals[2 * parity] += load_where(bits << 16, w + v * kPadding);
      totals[2 * parity + 1] += load_where(bits, w + v * kPadding + kLanes);
    });
    return (totals[0] + totals[1]) + (totals[2] + totals[3]);
  }

  // The same in fixed point, given the largest magnitude in w.
  [[gnu::always_inline]] Floats terms(int r, const Shorts* w, int peak) const {
    const auto term = [w](int v, Words bits) { return w[v] & (Shorts(bits) < 0); };
    if (int64_t(peak) * (width_ / kPadding) <= kMostShort) {
      Shorts totals[2] = {};
      for_each_pair(r, [&](int v, int parity, Words bits) { totals[parity] += term(v, bits); });
      return to_floats(pair_sums(totals[0] + totals[1]));
    }
    Floats totals[2] = {};
    for_each_pair(r, [&](int v, int parity, Words bits) {
      totals[parity] += to_floats(pair_sums(term(v, bits)));
    });
    return totals[0] + totals[1];
  }

 private:
  // A word holds 16 pairs of vectors of units, laid out as Shorts, with the first in the top bits.
  static constexpr int kSpan = 16 * kPadding;

  // Calls visit(number of a pair, its parity, bits with that pair on top).
  template <class Visit>
  [[gnu::always_inline]] void for_each_pair(int r, Visit visit) const {
    const Words* word = &words_[size_t(r) * n_words_];
    const int n = width_ / kPadding;
    int v = 0;
    for (; v + 16 <= n; v += 16) {
      const Words bits = *word++;
#pragma GCC unroll 16
      for (int k = 0; k < 16; ++k) visit(v + k, k % 2, bits << k);
    }
    if (v == n) return;
    Words bits = *word;
    for (; v + 2 <= n; v += 2, bits <<= 2) {
      visit(v, 0, bits);
      visit(v + 1, 1, bits << 1);
    }
    if (v < n) visit(v, 0, bits);
  }

  int width_ = 0, n_words_ = 0;
  std::vector<Words> words_;
};

}  // namespace boltz
