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

  // Leaves the values unspecified.
  void resize(int64_t n_rows, int64_t width) {
    const size_t n_lines = ceil_div<int64_t>(n_rows * width, 16);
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

namespace detail {

template <int N, class Start, class Finish>
[[gnu::always_inline]] inline void add_slices(std::span<const Entry> entries, DenseView rows, int j,
                                              Start& start, Finish& finish) {
  Floats totals[N];
#pragma GCC unroll 8
  for (int k = 0; k < N; ++k) totals[k] = start(j + k * kLanes);
  for (const Entry& entry : entries) {
    const float* row = rows[entry.index] + j;
#pragma GCC unroll 8
    for (int k = 0; k < N; ++k) totals[k] += entry.value * load(row + k * kLanes);
  }
#pragma GCC unroll 8
  for (int k = 0; k < N; ++k) finish(j + k * kLanes, totals[k]);
}

}  // namespace detail

// finish(j, start(j) + the sum over entries of value * rows[index][j]), for each vector j of the
// columns [begin, end). Every sparse product of the engine is this one loop.
template <class Start, class Finish>
inline void add_rows(std::span<const Entry> entries, DenseView rows, int begin, int end,
                     Start start, Finish finish) {
  int j = begin;
  for (; j + kSlice <= end; j += kSlice) detail::add_slices<8>(entries, rows, j, start, finish);
  switch ((end - j) / kLanes) {
    case 1:
      return detail::add_slices<1>(entries, rows, j, start, finish);
    case 2:
      return detail::add_slices<2>(entries, rows, j, start, finish);
    case 3:
      return detail::add_slices<3>(entries, rows, j, start, finish);
    case 4:
      return detail::add_slices<4>(entries, rows, j, start, finish);
    case 5:
      return detail::add_slices<5>(entries, rows, j, start, finish);
    case 6:
      return detail::add_slices<6>(entries, rows, j, start, finish);
    case 7:
      return detail::add_slices<7>(entries, rows, j, start, finish);
  }
}

// Starts and finishes for add_rows.
inline constexpr auto from_zero = [](int) { return Floats{}; };
inline auto from(const float* source) {
  return [source](int j) { return load(source + j); };
}
inline auto into(float* target) {
  return [target](int j, Floats total) { store(target + j, total); };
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
