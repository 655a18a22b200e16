// Starting weights.
#pragma once

#include "rbm/network.hpp"

namespace boltz {

// Draws the weights of a block's unit i uniformly around 0 with deviations[i], and takes their
// input from the row `means` off the hidden biases, so that a typical row starts at those biases.
void initialize(const Context& context, const Network& net, int block_number,
                std::span<const float> deviations, std::span<const float> means, Key key);

}  // namespace boltz
