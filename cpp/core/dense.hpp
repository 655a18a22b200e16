// Row-major matrices of floats, and the products that kernels are made of.
#pragma once

#include <span>
#include <vector>

#include "core/matrix.hpp"
#include "core/simd.hpp"

namespace boltz {

// Rows that start `stride` floats apart.
struct DenseView {
  float* data = nullptr;
  int64_t stride = 0;

  float* operator[](int64_t r) const { return data + r * stride; }
  DenseView at(int64_t r, int64_t column) const { return {(*this)[r] + column, stride}; }
};

// A matrix that owns its memory, aligned to a cache line.
class Dense : public DenseView {
 public:
  Dense() = default;
  Dense(const Dense&) = delete;

  // Leaves the values unspecified. A vector may be loaded from any place in a row.
  void resize(int64_t n_rows, int64_t width) {
    const size_t n_lines = ceil_div<int64_t>(n_rows * width, 16) + 1;
    if (lines_.size() < n_lines) lines_.resize(n_lines);
    data = reinterpret_cast<float*>(lines_.data());
    stride = width;
  }

 private:
  struct alignas(64) Line {
    float values[16];
  };
  std::vector<Line> lines_;
};

// out += a b, where out is m x n, a is m x k (or its transpose is), and b is k x n.
void add_product(DenseView out, DenseView a, DenseView b, int m, int n, int k);
void add_transposed_product(DenseView out, DenseView a, DenseView b, int m, int n, int k);

// The columns that add_rows keeps in registers at a time.
inline constexpr int kSlice = 8 * kLanes;

// Cuts n vectors into slices that fit in registers, and calls body<size>(first vector) for each.
template <class Body>
[[gnu::always_inline]] inline void for_each_slice(int n, Body&& body) {
  int first = 0;
  for (; first + 8 <= n; first += 8) body.template operator()<8>(first);
  [&]<int... k>(std::integer_sequence<int, k...>) __attribute__((always_inline)) {
    ((n - first == k + 1 ? body.template operator()<k + 1>(first) : void()), ...);
  }(std::make_integer_sequence<int, 7>());
}

// finish(v, start(v) + the sum over entries of their terms), for each of n vectors.
// term(entry, first) gives a function from k to the term for vector first + k. Every sparse
// product of the engine is this one loop.
template <class Start, class Term, class Finish>
[[gnu::always_inline]] inline void sum_entries(const auto& entries, int n, Start start, Term term,
                                               Finish finish) {
  for_each_slice(n, [&]<int N>(int first) __attribute__((always_inline)) {
    decltype(start(0)) totals[N];
#pragma GCC unroll 8
    for (int k = 0; k < N; ++k) totals[k] = start(first + k);
    for (const auto entry : entries) {
      const auto row = term(entry, first);
#pragma GCC unroll 8
      for (int k = 0; k < N; ++k) totals[k] += row(k);
    }
#pragma GCC unroll 8
    for (int k = 0; k < N; ++k) finish(first + k, totals[k]);
  });
}

// finish(j, start(j) + the sum over entries of value * rows[index][j]), for each vector j of the
// columns [begin, end).
template <class Start, class Finish>
inline void add_rows(std::span<const Entry> entries, DenseView rows, int begin, int end,
                     Start start, Finish finish) {
  const auto term = [rows, begin](Entry entry, int first) {
    return [value = entry.value, row = rows[entry.index] + begin + first * kLanes](int k) {
      return value * load(row + k * kLanes);
    };
  };
  sum_entries(
      entries, (end - begin) / kLanes, [&](int v) { return start(begin + v * kLanes); }, term,
      [&](int v, Floats total) { finish(begin + v * kLanes, total); });
}

// Starts and finishes for add_rows.
inline constexpr auto from_zero = [](int) { return Floats{}; };
inline auto from(const float* source) {
  return [source](int j) { return load(source + j); };
}
inline auto into(float* target) {
  return [target](int j, Floats total) { store(target + j, total); };
}

inline auto add_to(float* target) {
  return [target](int j, Floats term) { store(target + j, load(target + j) + term); };
}

inline float dot(const float* a, const float* b, int width) {
  Floats totals[4] = {};
  int j = 0;
  for (; j + 4 * kLanes <= width; j += 4 * kLanes) {
    for (int k = 0; k < 4; ++k) totals[k] += load(a + j + k * kLanes) * load(b + j + k * kLanes);
  }
  for (; j < width; j += kLanes) totals[0] += load(a + j) * load(b + j);
  return sum((totals[0] + totals[1]) + (totals[2] + totals[3]));
}

inline void prefetch(const float* row, int width) {
  for (int j = 0; j < width; j += 16) __builtin_prefetch(row + j);
}

}  // namespace boltz
