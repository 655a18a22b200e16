// Weighted sums of many dense rows.
#pragma once

#include "rbm/batch.hpp"

namespace boltz {

// Runs of rows are summed first, mostly by the threads that wrote them and so have them in cache.
// The runs are fixed, and with them the rounding.
class RowSums {
 public:
  // Adds the sum over r < n_rows of weight(r) * rows[r] to `out`.
  template <class Weight>
  void add(const Context& context, DenseView rows, int n_rows, Weight weight, float* out) {
    const int width = int(rows.stride), n_runs = std::min(16, ceil_div(n_rows, 13));
    weights_.resize(n_rows);
    for (int r = 0; r < n_rows; ++r) weights_[r] = {r, weight(r)};
    runs_.resize(n_runs, width);
    parallel_for(context, n_runs, n_rows * (width / 4.), [&](int k, int) {
      const Range run = part_of(n_rows, k, n_runs);
      add_rows(std::span(weights_).subspan(run.begin, run.size()), rows, 0, width, from_zero,
               into(runs_[k]));
    });
    for (int k = 0; k < n_runs; ++k) weights_[k] = {k, 1};
    for_each_column_slice(context, width, n_runs, [&](int begin, int end) {
      add_rows(std::span(weights_).first(n_runs), runs_, begin, end, from(out), into(out));
    });
  }

 private:
  Row weights_;
  Dense runs_;
};

}  // namespace boltz
