// A network and a data set that own their memory, for programs that link the core alone.
#pragma once

#include "rbm/generate.hpp"
#include "rbm/training/train.hpp"

namespace boltz {

// Bernoulli units with weights uniform in +-strength, and the state of their training.
struct OwnedNetwork : Network {
  OwnedNetwork(int n_visible, int n, float strength, float visible_bias, float hidden_start)
      : bias(n_visible, visible_bias),
        hidden_biases(padded(n), kNever),
        ones(n_visible, 1),
        zeros(n_visible),
        means(n_visible, 1 / (1 + std::exp(-visible_bias))),
        hidden_means(padded(n)) {
    weights.resize(n_visible, padded(n));
    for (int i = 0; i < n_visible; ++i) {
      for (int j = 0; j < padded(n); ++j) {
        weights[i][j] = j < n ? float(2 * Key(i).uniform(j) - 1) * strength : 0;
      }
    }
    std::fill_n(hidden_biases.begin(), n, hidden_start);
    blocks.push_back({Bernoulli{}, n_visible, weights, bias.data()});
    n_hidden = n;
    hidden_bias = hidden_biases.data();
  }

  Optimizer centred() {
    return {.blocks = {{.step_sizes = ones.data(), .offset = means.data()}},
            .hidden_offset = hidden_means.data()};
  }

  Dense weights;
  std::vector<float> bias, hidden_biases, ones, zeros, means, hidden_means;
};

inline Matrix matrix_of(const SparseRows& rows, int n_columns) {
  const int64_t n_starts = rows.starts.size();
  return {.n_rows = n_starts - 1,
          .n_columns = n_columns,
          .values = reinterpret_cast<const char*>(rows.values.data()),
          .value_stride = sizeof(float),
          .row_starts = {rows.starts.data(), n_starts, true},
          .columns = {rows.columns.data(), int64_t(rows.columns.size()), false}};
}

}  // namespace boltz
