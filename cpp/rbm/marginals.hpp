// What a network says about rows whose NaN entries are unknown, and summed over.
#pragma once

#include "rbm/holes.hpp"

namespace boltz {

// Each of these writes one row for each row of X: p(h | known), log p(y | known), and the free
// energy of the known values followed by the deviation of its runs' log weights.
void marginal_hidden(const Context& context, const Network& net, const Matrix& X,
                     const Effort& effort, DenseView out);
void marginal_classes(const Context& context, const Network& net, const Matrix& X,
                      const Effort& effort, double* out);
void marginal_energies(const Context& context, const Network& net, const Matrix& X,
                       const Effort& effort, double* out);

// Turns the E(v, h) of each row's known values alone into that of its sum over the holes.
void sum_over_holes(const Context& context, const Network& net, const Matrix& X, const Matrix& H,
                    double* energies);

// A value for each NaN, row after row: its mean given the row's known values, or else a draw.
std::vector<float> fill_holes(const Context& context, const Network& net, const Matrix& X,
                              const int32_t* labels, const Effort& effort, bool with_means);

}  // namespace boltz
