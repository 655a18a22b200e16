// A caller's data, dense or CSR and of any number type, read in place one row at a time.
#pragma once

#include <cstdint>
#include <vector>

namespace boltz {

struct Entry {
  int32_t index;
  float value;
};

// The non-zeros of a row, by ascending index.
using Row = std::vector<Entry>;

enum class Type { kBool, kU8, kI8, kU16, kI16, kU32, kI32, kU64, kI64, kF16, kF32, kF64 };

// A contiguous array of int32 or int64.
struct Indices {
  const void* data = nullptr;
  int64_t size = 0;
  bool wide = false;

  int64_t operator[](int64_t k) const {
    return wide ? static_cast<const int64_t*>(data)[k] : static_cast<const int32_t*>(data)[k];
  }
};

struct Matrix {
  int64_t n_rows = 0;
  int n_columns = 0;
  Type type = Type::kF32;
  const char* values = nullptr;
  int64_t row_stride = 0, value_stride = 0;  // in bytes; CSR has no row stride
  Indices row_starts, columns;               // CSR only
  int first_column = -1;  // of a CSR's column range, whose rows also store entries outside it

  bool is_sparse() const { return row_starts.data; }

  // Throws std::invalid_argument unless every CSR offset and column is in range.
  void check_structure(int64_t n_values) const;

  // Views of the rows, or of the columns, from `begin` up to `end`.
  Matrix row_range(int64_t begin, int64_t end) const;
  Matrix column_range(int begin, int end) const;

  // The same values give the same row from any container: duplicates are summed, columns sorted
  // and zeros dropped.
  void read_row(int64_t r, Row& row) const;

  // Fetches the start of a row into cache.
  void prefetch_row(int64_t r) const;
};

}  // namespace boltz
