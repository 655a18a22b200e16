#include "rbm/survey.hpp"

#include <atomic>

#include "rbm/units/softmax.hpp"

namespace boltz {
namespace {

// Calls visit(part, row number, row) for each row, where rows are dealt to the parts in runs. Each
// part sees its rows in order, whatever the thread count.
template <class Visit>
void scan(const Context& context, const Matrix& X, std::span<const int64_t> rows, int n_parts,
          Visit visit) {
  const int64_t n = rows.data() ? int64_t(rows.size()) : X.n_rows;
  constexpr int64_t kRun = 64;
  PerWorker<Row> scratch(context);
  for (int64_t first = 0; first < n; first += kRun * n_parts) {
    const double work = std::min(n - first, kRun * n_parts) * std::min(X.n_columns, 1000);
    parallel_for(context, n_parts, work, [&](int part, int worker) {
      for (int64_t k = first + part * kRun; k < std::min(n, first + (part + 1) * kRun); ++k) {
        const int64_t r = rows.data() ? rows[k] : k;
        X.read_row(r, scratch[worker]);
        visit(part, r, scratch[worker]);
      }
    });
    context.poll();
  }
}

void keep_first(Position& first, Position other) {
  if (other.row >= 0 && (first.row < 0 || other.row < first.row)) first = other;
}

constexpr int kParts = 32;

}  // namespace

Values survey_values(const Context& context, const Matrix& X) {
  struct alignas(128) Part : Values {};
  std::vector<Part> parts(kParts);
  scan(context, X, {}, kParts, [&](int part, int64_t r, const Row& row) {
    Values found = parts[part];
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
  Values all;
  for (const Values& part : parts) {
    all.lowest = std::min(all.lowest, part.lowest);
    all.highest = std::max(all.highest, part.highest);
    keep_first(all.first_nan, part.first_nan);
    keep_first(all.first_infinity, part.first_infinity);
  }
  return all;
}

Groups survey_groups(const Context& context, const Matrix& X, std::span<const int32_t> starts) {
  const Softmax units{starts};
  std::vector<Groups> parts(kParts);
  scan(context, X, {}, kParts, [&](int part, int64_t r, const Row& row) {
    size_t n_present = 0;
    for (size_t k = 0; k < row.size();) {
      const Range group = units.site(row[k].index);
      const bool starts_with_one = row[k].value == 1;
      int n_entries = 0, n_nan = 0;
      for (; k < row.size() && row[k].index < group.end; ++k, ++n_entries)
        n_nan += std::isnan(row[k].value);
      if (n_entries == 1 && starts_with_one) {
        ++n_present;
      } else if (n_nan < group.size()) {
        keep_first(parts[part].first_invalid, {r, group.begin});
      }
    }
    if (n_present + 1 < starts.size()) parts[part].any_missing = true;
  });
  Groups all;
  for (const Groups& part : parts) {
    all.any_missing |= part.any_missing;
    keep_first(all.first_invalid, part.first_invalid);
  }
  return all;
}

uint64_t digest(const Context& context, const Matrix& X) {
  std::atomic<uint64_t> total = Key(X.n_rows).bits(X.n_columns);
  scan(context, X, {}, kParts, [&](int, int64_t r, const Row& row) {
    const Key key(r);
    uint64_t row_total = 0;
    for (const Entry entry : row) row_total += key.bits(std::bit_cast<uint64_t>(entry));
    total += row_total;
  });
  return total;
}

std::vector<double> survey_columns(const Context& context, const Matrix& X,
                                   std::span<const int64_t> rows) {
  struct Column {
    double sum = 0, squares = 0;
    float highest = -INFINITY, lowest = INFINITY;
    int64_t count = 0;
  };
  const size_t n = X.n_columns;
  const int n_parts = std::clamp((1 << 18) / std::max(1, X.n_columns), 1, 16);
  std::vector<Column> columns(n_parts * n);
  scan(context, X, rows, n_parts, [&](int part, int64_t, const Row& row) {
    for (const auto [i, value] : row) {
      if (std::isnan(value)) continue;
      Column& column = columns[part * n + i];
      column = {column.sum + value, column.squares + double(value) * value,
                std::max(column.highest, value), std::min(column.lowest, value), column.count + 1};
    }
  });
  std::vector<double> table(4 * n);
  for (size_t i = 0; i < n; ++i) {
    Column all;
    for (int part = 0; part < n_parts; ++part) {
      const Column& column = columns[part * n + i];
      all = {all.sum + column.sum, all.squares + column.squares,
             std::max(all.highest, column.highest), std::min(all.lowest, column.lowest),
             all.count + column.count};
    }
    const bool has_zero = all.count < int64_t(rows.size());
    table[i] = all.sum;
    table[n + i] = all.squares;
    table[2 * n + i] = has_zero ? std::max(all.highest, 0.f) : all.highest;
    table[3 * n + i] = has_zero ? std::min(all.lowest, 0.f) : all.lowest;
  }
  return table;
}

}  // namespace boltz
