// The states of a layer, for a batch of rows or chains.
#pragma once

#include "core/parallel.hpp"
#include "rbm/network.hpp"

namespace boltz {

// Calls body(row, worker) for each row. `cycles` estimates the cost of one.
template <class Body>
void for_each_row(const Context& context, int n_rows, double cycles, Body body) {
  const int run = std::clamp(n_rows / (4 * context.n_threads), 1, 64);
  parallel_for(context, ceil_div(n_rows, run), n_rows * cycles, [&](int task, int worker) {
    for (int r = task * run; r < std::min(n_rows, (task + 1) * run); ++r) body(r, worker);
  });
}

// Calls body(first row, number of rows) over a long input, and answers interrupts in between.
template <class Body>
void for_each_chunk(const Context& context, int64_t n_rows, Body body) {
  constexpr int64_t kChunk = 256;
  for (int64_t first = 0; first < n_rows; first += kChunk) {
    body(first, int(std::min(kChunk, n_rows - first)));
    context.poll();
  }
}

// Visible states. Call finish() after changing `rows`.
struct Batch {
  std::vector<Row> rows;
  int64_t n_entries = 0;
  std::vector<float> drift_share;
  bool is_dense = false;  // then `dense` holds the rows too, for matrix products
  Dense dense;

  int size() const { return int(rows.size()); }
  double mean_length() const { return double(n_entries) / std::max(1, size()); }

  void finish(const Context& context, const Layer& layer);

  // Rows [first, first + n) of X, or those that this part of `order` lists.
  void read(const Context& context, const Layer& layer, const Matrix& X, int64_t first, int n,
            const int64_t* order = nullptr);

  // The label units of each class.
  void set_classes(const Context& context, const Network& net, std::span<const int32_t> classes);
};

// Hidden states, both dense and as lists of non-zeros.
struct Hidden {
  Dense values;
  std::vector<Row> rows;

  int size() const { return int(rows.size()); }

  void resize(int n_rows, int width) {
    values.resize(n_rows, width);
    rows.resize(n_rows);
  }

  // Makes the dense row equal to the list.
  void fill(int r) {
    std::fill_n(values[r], values.stride, 0.f);
    for (const auto [j, value] : rows[r]) values[r][j] = value;
  }

  // Makes the list equal to the dense row.
  void list(int r) {
    rows[r].clear();
    for (int j = 0; j < values.stride; ++j) {
      if (values[r][j] != 0) rows[r].push_back({j, values[r][j]});
    }
  }

  void read(const Context& context, const Matrix& H, int width, int64_t first, int n);
};

}  // namespace boltz
