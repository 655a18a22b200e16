#include "core/statistics.hpp"

#include <atomic>
#include <bit>

#include "core/random.hpp"
#include "core/scan.hpp"

namespace boltz {

ValueRange value_range(const Context& context, const Matrix& X) {
  struct alignas(128) Part : ValueRange {};
  std::vector<Part> parts(kScanParts);
  scan(context, X, {}, kScanParts, [&](int part, int64_t r, const Row& row) {
    ValueRange found = parts[part];
    const auto include = [&](float value) {
      if (value < found.lowest) [[unlikely]]
        found.lowest = value;
      if (value > found.highest) [[unlikely]]
        found.highest = value;
    };
    if (int(row.size()) < X.n_columns) include(0);
    for (const auto [i, value] : row) {
      if (value >= found.lowest && value <= found.highest) continue;
      if (std::isfinite(value)) {
        include(value);
      } else {
        keep_first(std::isnan(value) ? found.first_nan : found.first_infinity, {r, i});
      }
    }
    parts[part] = {found};
  });
  ValueRange all;
  for (const ValueRange& part : parts) {
    all.lowest = std::min(all.lowest, part.lowest);
    all.highest = std::max(all.highest, part.highest);
    keep_first(all.first_nan, part.first_nan);
    keep_first(all.first_infinity, part.first_infinity);
  }
  return all;
}

uint64_t digest(const Context& context, const Matrix& X) {
  std::atomic<uint64_t> total = Key(X.n_rows).bits(X.n_columns);
  scan(context, X, {}, kScanParts, [&](int, int64_t r, const Row& row) {
    const Key key(r);
    uint64_t row_total = 0;
    for (const Entry entry : row) row_total += key.bits(std::bit_cast<uint64_t>(entry));
    total += row_total;
  });
  return total;
}

std::vector<double> column_statistics(const Context& context, const Matrix& X,
                                      std::span<const int64_t> rows, const float* weights) {
  struct Column {
    double sum = 0, squares = 0, unknown = 0;
    float highest = -INFINITY, lowest = INFINITY;
    int64_t count = 0;  // of its non-zeros
  };
  const size_t n = X.n_columns;
  const int n_parts = std::clamp((1 << 18) / std::max(1, X.n_columns), 1, 16);
  std::vector<Column> columns(n_parts * n);
  scan(context, X, rows, n_parts, [&](int part, int64_t r, const Row& row) {
    const double weight = weights ? weights[r] : 1;
    for (const auto [i, value] : row) {
      Column& column = columns[part * n + i];
      ++column.count;
      if (std::isnan(value)) {
        column.unknown += weight;
        continue;
      }
      column.sum += weight * value;
      column.squares += weight * value * value;
      column.highest = std::max(column.highest, value);
      column.lowest = std::min(column.lowest, value);
    }
  });
  std::vector<double> table(5 * n);
  for (size_t i = 0; i < n; ++i) {
    Column all;
    for (int part = 0; part < n_parts; ++part) {
      const Column& column = columns[part * n + i];
      all = {all.sum + column.sum,
             all.squares + column.squares,
             all.unknown + column.unknown,
             std::max(all.highest, column.highest),
             std::min(all.lowest, column.lowest),
             all.count + column.count};
    }
    const bool has_zero = all.count < int64_t(rows.size());
    table[i] = all.sum;
    table[n + i] = all.squares;
    table[2 * n + i] = has_zero ? std::max(all.highest, 0.f) : all.highest;
    table[3 * n + i] = has_zero ? std::min(all.lowest, 0.f) : all.lowest;
    table[4 * n + i] = all.unknown;
  }
  return table;
}

}  // namespace boltz
