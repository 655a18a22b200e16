// Samples from a trained network.
#pragma once

#include "rbm/batch.hpp"

namespace boltz {

// Rows in CSR form.
struct SparseRows {
  std::vector<float> values;
  std::vector<int32_t> columns;
  std::vector<int64_t> starts = {0};

  void append(const std::vector<Row>& rows);
};

struct GibbsRun {
  int64_t n_chains = 0;
  const Matrix* initial = nullptr;   // without it, the first half of the sweeps cool from beta = 0
  const int32_t* classes = nullptr;  // the labels that chains start with
  bool keep_labels = false;
  int n_sweeps = 1;
  Hazards hazards;
  uint64_t seed = 0;
};

// The features of independent chains after their sweeps.
SparseRows gibbs(const Context& context, const Network& net, const GibbsRun& run);

SparseRows sample_visible(const Context& context, const Network& net, const Matrix& H,
                          uint64_t seed);

}  // namespace boltz
