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

}  // namespace boltz
