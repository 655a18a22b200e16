// Fixed-point numbers of 16 bits. A vector of them stands for two vectors of floats: each of its
// 32-bit words holds one lane of the first in its low half, and of the second in its high half.
#pragma once

#include <algorithm>
#include <vector>

#include "core/dense.hpp"

namespace boltz {

inline constexpr int kMostShort = 32767;

// The columns that a sum of such rows keeps in registers at a time.
inline constexpr int kShortSlice = 2 * kSlice;

// The low halves of a's words, and the high halves of b's.
inline Words join_halves(Words a, Words b) {
  return Words(Shorts(Words{} + 0xffff) ? Shorts(a) : Shorts(b));
}

// Rounds to the nearest integers, which must be in range.
inline Shorts narrow(Floats first, Floats second) {
  return Shorts(join_halves(Words(first + kRounder), Words(second + kRounder) << 16));
}

inline Ints first_half(Shorts x) { return Ints(Words(x) << 16) >> 16; }
inline Ints second_half(Shorts x) { return Ints(x) >> 16; }

// Calls finish(j, floats) for the two vectors that x stands for, the first of them at column j.
template <class Finish>
[[gnu::always_inline]] inline void widen(int j, Shorts x, Finish&& finish) {
  finish(j, to_floats(first_half(x)));
  finish(j + kLanes, to_floats(second_half(x)));
}

// The factor for times_fraction() of a value from 0 to 1. With 1, it changes nothing below 2^14.
inline Shorts fraction(float value) {
  const auto factor = int16_t(value * kMostShort);
  return Shorts{} + factor;
}

// The largest magnitude among vectors of floats. NaN counts as the largest of all.
class Peak {
 public:
  void add(Floats a, Floats b) { bits_ = larger(bits_, larger(Ints(abs(a)), Ints(abs(b)))); }

  float value() const {
    const int bits = fold(bits_, larger);
    return std::bit_cast<float>(std::min(bits, 0x7f800000));
  }

 private:
  Ints bits_{};
};

inline float peak_of(const float* row, int width) {
  Peak peak;
  for (int j = 0; j < width; j += kPadding) peak.add(load(row + j), load(row + j + kLanes));
  return peak.value();
}

// Calls body(part) for parts of a list that are each at most `most` long.
template <class T, class Body>
[[gnu::always_inline]] inline void for_each_run(std::span<const T> list, size_t most, Body&& body) {
  for (size_t k = 0; k < list.size(); k += most)
    body(list.subspan(k, std::min(most, list.size() - k)));
}

inline constexpr auto from_no_shorts = [](int) { return Shorts{}; };

// Rows of `width` numbers. Each is a cache line longer than that, so that the same columns of
// many rows do not compete for a few sets of the cache.
class ShortRows {
 public:
  // Leaves the values unspecified.
  void resize(int64_t n_rows, int width) {
    stride_ = ceil_div(width, 2 * kLanes) + (width > 16 * kLanes ? 64 / sizeof(Shorts) : 0);
    if (vectors_.size() < size_t(n_rows) * stride_ + 3) vectors_.resize(n_rows * stride_ + 3);
    first_ = -reinterpret_cast<uintptr_t>(vectors_.data()) % 64 / sizeof(Shorts);
  }

  Shorts* operator[](int64_t r) { return vectors_.data() + first_ + r * stride_; }
  const Shorts* operator[](int64_t r) const { return vectors_.data() + first_ + r * stride_; }

  int64_t stride() const { return stride_; }

  // finish(v, start(v) + the sum over entries of value * row[index - offset][v]), for each vector
  // v from `begin` up to `end`. The values are ones, or else fractions. The caller sees to it that
  // no sum overflows.
  template <class Start, class Finish>
  [[gnu::always_inline]] void add(std::span<const Entry> entries, bool are_ones, int offset,
                                  int begin, int end, Start start, Finish finish) const {
    const auto plain = [rows = (*this)[0] + begin, stride = stride_, offset](Entry entry,
                                                                             int first) {
      return [row = rows + (entry.index - offset) * stride + first](int k) { return row[k]; };
    };
    const auto scaled = [plain](Entry entry, int first) {
      return [row = plain(entry, first), factor = fraction(entry.value)](int k) {
        return times_fraction(row(k), factor);
      };
    };
    const auto sum = [&](auto term) __attribute__((always_inline)) {
      sum_entries(
          entries, end - begin, [&](int v) { return start(begin + v); }, term,
          [&](int v, Shorts total) { finish(begin + v, total); });
    };
    are_ones ? sum(plain) : sum(scaled);
  }

 private:
  std::vector<Shorts> vectors_;
  int64_t first_ = 0, stride_ = 0;  // in vectors
};

}  // namespace boltz
