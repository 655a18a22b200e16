#include "rbm/hidden.hpp"

namespace boltz {

// A task takes one slice of the hidden units for many rows, so the weights that rows have in
// common are still in its cache.
void hidden_input(const Context& context, const Network& net, const Batch& features, Dense& input) {
  constexpr int kRows = 128;
  const Layer& layer = net.features;
  const int n = features.size(), width = net.width(), n_slices = ceil_div(width, kSlice);
  input.resize(n, width);
  const auto task = [&](int t, int) {
    const int begin = t % n_slices * kSlice, end = std::min(width, begin + kSlice);
    const int first = t / n_slices * kRows, last = std::min(n, first + kRows);
    for (int r = first; r < last; ++r) {
      const auto bias = [&](int j) {
        const Floats c = load(net.hidden_bias + j);
        return layer.drift ? c + features.drift_share[r] * load(layer.drift->weights + j) : c;
      };
      const auto entries = features.is_dense ? std::span<const Entry>() : features.rows[r];
      add_rows(entries, layer.weights, begin, end, bias, into(input[r]));
    }
    if (features.is_dense) {
      add_product(input.at(first, begin), features.dense.at(first, 0), layer.weights.at(0, begin),
                  last - first, end - begin, layer.size);
    }
  };
  parallel_for(context, n_slices * ceil_div(n, kRows), features.n_entries * (width / 8.), task);
}

void add_label_input(const Context& context, const Network& net, const Batch& labels, Block input) {
  for_each_row(context, labels.size(), net.width() / 2, [&](int r, int) {
    add_rows(labels.rows[r], net.labels.weights, 0, net.width(), from(input[r]), into(input[r]));
  });
}

void sample_hidden(const Context& context, Block input, int n_rows, Key key, Hidden& hidden,
                   std::span<const float> betas) {
  const int width = int(input.stride);
  hidden.resize(n_rows, width);
  for_each_row(context, n_rows, 3 * width, [&](int r, int) {
    Random random(key(r));
    const float beta = betas.empty() ? 1 : betas[r];
    hidden.rows[r].clear();
    for (int begin = 0; begin < width; begin += 64) {
      const Range run{begin, std::min(width, begin + 64)};
      float scaled[64];
      for (int k = 0; k < run.size(); k += kLanes)
        store(scaled + k, beta * load(input[r] + begin + k));
      Bernoulli().sample({run, scaled}, random, hidden.rows[r]);
    }
    hidden.fill(r);
  });
}

}  // namespace boltz
