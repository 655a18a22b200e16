// A parallel pass over the rows of a matrix.
#pragma once

#include <span>

#include "core/matrix.hpp"
#include "core/parallel.hpp"

namespace boltz {

inline constexpr int kScanParts = 32;

// Calls visit(part, row number, row) for each of `rows`, or for every row if that is null. Rows are
// dealt to the parts in runs. Each part sees its rows in order, whatever the thread count.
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

}  // namespace boltz
