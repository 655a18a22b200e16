// The probability of each site of a row, given the others.
#pragma once

#include <optional>

#include "rbm/holes.hpp"

namespace boltz {

// Which sites a pseudo-likelihood visits in each row.
struct SiteSample {
  // A row with a weight for each feature. Every unit that is on counts once, unless its type is
  // dense, and any other counts by its weight. Without weights, one site of each block is drawn at
  // random, and stands for them all.
  const Matrix* weights = nullptr;
  const int32_t* classes = nullptr;  // the label of each row, to condition on
  uint64_t seed = 0;
  std::optional<Effort> effort = {};  // if NaN is unknown; it must measure one sweep
};

// Sums over those sites: of log p(site | the rest), and of the squared error of its mean given
// p(h | v). `squared_error` may be null.
void pseudo_likelihood(const Context& context, const Network& net, const Matrix& X,
                       SiteSample sample, double* log_probability, double* squared_error);

}  // namespace boltz
