// The hidden layer given the visible one.
#pragma once

#include "rbm/batch.hpp"

namespace boltz {

// input = c + v'W for each row, from the features alone.
void hidden_input(const Context& context, const Network& net, const Batch& features, Dense& input);

// Adds the labels' part. A batch without rows adds nothing.
void add_label_input(const Context& context, const Network& net, const Batch& labels, Block input);

// h ~ Bernoulli(sigmoid(beta * input)). Without `betas`, every beta is 1.
void sample_hidden(const Context& context, Block input, int n_rows, Key key, Hidden& hidden,
                   std::span<const float> betas = {});

// Calls body(first row, batch, hidden input) for each chunk of X.
template <class Body>
void for_each_input(const Context& context, const Network& net, const Matrix& X, Body body) {
  Batch batch;
  Dense input;
  for_each_chunk(context, X.n_rows, [&](int64_t first, int n) {
    batch.read(context, net.features, X, first, n);
    hidden_input(context, net, batch, input);
    body(first, batch, input);
  });
}

inline void to_probabilities(const float* input, float* out, int width) {
  for (int j = 0; j < width; j += kLanes) store(out + j, sigmoid(load(input + j)));
}

}  // namespace boltz
