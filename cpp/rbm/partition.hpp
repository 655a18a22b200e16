// The partition function Z of a network without labels.
#pragma once

#include "rbm/batch.hpp"

namespace boltz {

// Sums over every state of the hidden layer, or of the visible one, which must have under 2^62.
double exact_log_partition(const Context& context, const Network& net, bool over_hidden);

// Annealed importance sampling (Neal 2001). Without `initial` the runs
// cool from the base model, and exp(out[run]) is an unbiased estimate of Z. With it they heat up
// from its rows, and exp(-out[run]) estimates 1 / Z as far as those are samples of the model.
void anneal(const Context& context, const Network& net, const Matrix* initial, int n_temperatures,
            Key key, std::span<double> out);

}  // namespace boltz
