#include "core/matrix.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

#include "core/simd.hpp"

namespace boltz {
namespace {

struct Bool {
  uint8_t byte;
  explicit operator float() const { return byte != 0; }
};

struct Half {
  uint16_t bits;
  explicit operator float() const {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const float size = exponent == 31 ? (fraction ? NAN : INFINITY)
                       : exponent     ? std::ldexp(float(1024 + fraction), exponent - 25)
                                      : std::ldexp(float(fraction), -24);
    return bits >> 15 ? -size : size;
  }
};

template <class T>
[[gnu::flatten]] void read_dense(const Matrix& matrix, int64_t r, Row& row) {
  constexpr int kRun = 64;
  const int64_t stride = matrix.value_stride;
  row.clear();
  for (int begin = 0; begin < matrix.n_columns; begin += kRun) {
    const char* source = matrix.values + r * matrix.row_stride + begin * stride;
    const int n = std::min(kRun, matrix.n_columns - begin);
    float run[kRun];
    if (n == kRun && stride == sizeof(T)) {  // constants, so that the compiler can vectorise
      for (int k = 0; k < kRun; ++k) run[k] = float(load<T>(source + k * sizeof(T)));
    } else {
      for (int k = 0; k < kRun; ++k) run[k] = k < n ? float(load<T>(source + k * stride)) : 0;
    }
    uint64_t non_zero = 0;
    for (int k = 0; k < kRun; k += kLanes) non_zero |= uint64_t(bit_mask(load(run + k) != 0)) << k;
    for_each_bit(non_zero, [&](int k) { row.push_back({begin + k, run[k]}); });
  }
}

void sum_duplicates(Row& row, bool logical) {
  std::stable_sort(row.begin(), row.end(), [](Entry a, Entry b) { return a.index < b.index; });
  size_t n = 0;
  for (size_t k = 0; k < row.size();) {
    const int index = row[k].index;
    double total = 0;
    while (k < row.size() && row[k].index == index) total += row[k++].value;
    if (float(total) != 0) row[n++] = {index, logical ? 1.f : float(total)};
  }
  row.resize(n);
}

template <class T>
void read_sparse(const Matrix& matrix, int64_t r, Row& row) {
  const int64_t begin = matrix.row_starts[r];
  row.resize(matrix.row_starts[r + 1] - begin);
  bool canonical = true;
  int previous = -1;
  for (size_t k = 0; k < row.size(); ++k) {
    const int index = int(matrix.columns[begin + k]);
    const float value = float(load<T>(matrix.values + (begin + k) * matrix.value_stride));
    canonical &= (index > previous) & (value != 0);
    row[k] = {previous = index, value};
  }
  if (!canonical) sum_duplicates(row, matrix.type == Type::kBool);
  if (matrix.first_column < 0) return;
  for (Entry& entry : row) entry.index -= matrix.first_column;
  std::erase_if(row,
                [&](Entry entry) { return entry.index < 0 || entry.index >= matrix.n_columns; });
}

template <class T>
void read(const Matrix& matrix, int64_t r, Row& row) {
  matrix.is_sparse() ? read_sparse<T>(matrix, r, row) : read_dense<T>(matrix, r, row);
}

}  // namespace

void Matrix::check_structure(int64_t n_values) const {
  using std::to_string;
  const int64_t n_stored = std::min(n_values, columns.size);
  bool ordered = row_starts.size == n_rows + 1 && row_starts[0] == 0;
  for (int64_t r = 0; ordered && r < n_rows; ++r) ordered = row_starts[r] <= row_starts[r + 1];
  if (!ordered || row_starts[n_rows] > n_stored) {
    throw std::invalid_argument("indptr must hold " + to_string(n_rows + 1) +
                                " offsets that rise from 0 to at most " + to_string(n_stored));
  }
  for (int64_t k = 0, end = row_starts[n_rows]; k < end; ++k) {
    if (uint64_t(columns[k]) >= uint64_t(n_columns)) {
      throw std::invalid_argument("column index " + to_string(columns[k]) +
                                  " is out of range: indices must be from 0 to " +
                                  to_string(n_columns - 1));
    }
  }
}

Matrix Matrix::row_range(int64_t begin, int64_t end) const {
  Matrix part = *this;
  part.n_rows = end - begin;
  part.values += begin * row_stride;
  if (is_sparse()) {
    part.row_starts.data =
        static_cast<const char*>(row_starts.data) + begin * (row_starts.wide ? 8 : 4);
    part.row_starts.size = part.n_rows + 1;
  }
  return part;
}

Matrix Matrix::column_range(int begin, int end) const {
  Matrix part = *this;
  part.n_columns = end - begin;
  if (!is_sparse()) {
    part.values += begin * value_stride;
  } else if (part.n_columns < n_columns) {
    part.first_column = std::max(0, first_column) + begin;
  }
  return part;
}

void Matrix::prefetch_row(int64_t r) const {
  const auto fetch = [](const void* array, int64_t first, int64_t n, int64_t size) {
    const char* start = static_cast<const char*>(array) + first * size;
    for (int64_t k = 0; k < std::min<int64_t>(n * size, 4096); k += 64)
      __builtin_prefetch(start + k);
  };
  if (!is_sparse())
    return fetch(values + r * row_stride, 0, value_stride <= 8 ? n_columns : 0, value_stride);
  const int64_t first = row_starts[r], n = row_starts[r + 1] - first;
  fetch(values, first, n, value_stride);
  fetch(columns.data, first, n, columns.wide ? 8 : 4);
}

void Matrix::read_row(int64_t r, Row& row) const {
  static constexpr void (*kReaders[])(const Matrix&, int64_t, Row&) = {
      read<Bool>,    read<uint8_t>,  read<int8_t>,  read<uint16_t>, read<int16_t>, read<uint32_t>,
      read<int32_t>, read<uint64_t>, read<int64_t>, read<Half>,     read<float>,   read<double>};
  kReaders[int(type)](*this, r, row);
}

}  // namespace boltz
