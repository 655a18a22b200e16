// The hidden layer given the visible one.
#pragma once

#include "rbm/batch.hpp"

namespace boltz {

// Adds v'W for each row, with the stored weights of one block.
void add_block_input(const Context& context, const Block& block, const States& states,
                     DenseView input);

// input = c + v'W for each row, from the features alone.
void hidden_input(const Context& context, const Network& net, const Batch& batch, Dense& input);

// Adds the labels' part, if the batch has labels.
void add_label_input(const Context& context, const Network& net, const Batch& batch,
                     DenseView input);

// Draws h given beta * input. Without `betas`, every beta is 1.
void sample_hidden(const Context& context, DenseView input, int n_rows, Key key, Hidden& hidden,
                   std::span<const float> betas = {});

// Calls body(first row, batch, hidden input) for each chunk of X.
template <class Body>
void for_each_input(const Context& context, const Network& net, const Matrix& X, Body body) {
  Batch batch(net);
  Dense input;
  for_each_chunk(context, X.n_rows, [&](int64_t first, int n) {
    batch.read(context, net, X, first, n);
    hidden_input(context, net, batch, input);
    body(first, batch, input);
  });
}

inline void to_hidden_means(const float* input, float* out, int width) {
  for (int j = 0; j < width; j += kLanes) store(out + j, hidden_units::mean(load(input + j)));
}

}  // namespace boltz
