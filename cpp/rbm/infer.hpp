// What a trained network says about the rows of a matrix.
#pragma once

#include "rbm/batch.hpp"

namespace boltz {

// Writes p(h | x), summed over the classes if there are any, in n_hidden columns.
void hidden_probabilities(const Context& context, const Network& net, const Matrix& X,
                          DenseView out);

// Adds E[v | h] to `out`.
void visible_means(const Context& context, const Network& net, const Matrix& H, DenseView out);

// -log sum_h exp(-E(v, h)), or E(v, h) itself when H is given.
void energies(const Context& context, const Network& net, const Matrix& X, const Matrix* H,
              double* out);

// Which sites a pseudo-likelihood visits in each row.
struct SiteSample {
  // A row with a weight for each feature. Every unit that is on counts once, unless its type is
  // dense, and any other counts by its weight. Without weights, one site of each block is drawn at
  // random, and stands for them all.
  const Matrix* weights = nullptr;
  const int32_t* classes = nullptr;  // the label of each row, to condition on
  uint64_t seed = 0;
};

// Sums over those sites: of log p(site | the rest), and of the squared error of its mean given
// p(h | v). `squared_error` may be null.
void pseudo_likelihood(const Context& context, const Network& net, const Matrix& X,
                       SiteSample sample, double* log_probability, double* squared_error);

}  // namespace boltz
