#include "rbm/hidden.hpp"

#include "core/blocked.hpp"
#include "rbm/columns.hpp"

namespace boltz {
namespace {

// When rows share few units, the weights come from memory. Visiting the units in order fetches each
// row of weights once, ahead of its use.
void add_by_units(const Context& context, const Layer& layer, const Batch& batch, Block input) {
  const int n = batch.size(), width = layer.width(), n_parts = std::min(n, context.n_threads);
  parallel_for(context, n_parts, batch.n_entries * (width / 4.), [&](int64_t part, int) {
    thread_local ColumnIndex index;
    index.reset({0, layer.size});
    for (int r = n * part / n_parts; r < n * (part + 1) / n_parts; ++r) {
      for (const auto [i, value] : batch.rows[r]) index.add(i, {r, value});
    }
    const auto columns = index.sort();
    for (size_t k = 0; k < columns.size(); ++k) {
      const float* w = layer.weights[columns[k].unit];
      const float* next = layer.weights[columns[std::min(k + 2, columns.size() - 1)].unit];
      for (const auto [r, value] : columns[k].entries) {
        float* out = input[r];
        int j = 0;
        for (; j + 2 * kLanes <= width; j += 2 * kLanes) {
          __builtin_prefetch(next + j);
          store(out + j, load(out + j) + value * load(w + j));
          store(out + j + kLanes, load(out + j + kLanes) + value * load(w + j + kLanes));
        }
        if (j < width) store(out + j, load(out + j) + value * load(w + j));
      }
    }
  });
}

// When they share many, a small tile of the weights serves them all from cache.
void add_by_tiles(const Context& context, const Layer& layer, const Batch& batch, Block input) {
  constexpr int kRows = 128;
  const int n = batch.size(), n_slices = ceil_div(layer.width(), kSlice);
  const auto task = [&](int t, int) {
    const int begin = t % n_slices * kSlice, width = std::min(kSlice, layer.width() - begin);
    const int first = t / n_slices * kRows, n_rows = std::min(kRows, n - first);
    const Block out = input.at(first, begin), weights = layer.weights.at(0, begin);
    if (batch.is_dense) {
      return add_product(out, batch.dense.at(first, 0), weights, n_rows, width, layer.size);
    }
    thread_local BlockedProduct product;
    const auto row = [&](int r) { return std::span(batch.rows[first + r]); };
    product.add(out, n_rows, row, weights, layer.size, width);
  };
  parallel_for(context, n_slices * ceil_div(n, kRows), batch.n_entries * (layer.width() / 8.),
               task);
}

}  // namespace

void hidden_input(const Context& context, const Network& net, const Batch& features, Dense& input) {
  const Layer& layer = net.features;
  input.resize(features.size(), net.width());
  for_each_row(context, features.size(), net.width() / 4, [&](int r, int) {
    const Entry share[] = {{0, features.drift_share[r]}};
    const Block drift{layer.drift ? layer.drift->weights : nullptr};
    add_rows({share, layer.drift ? 1u : 0u}, drift, 0, net.width(), from(net.hidden_bias),
             into(input[r]));
  });
  const bool by_tiles = features.is_dense || (features.mean_length() > 0.06 * layer.size &&
                                              features.n_entries > 4 * int64_t(layer.size));
  (by_tiles ? add_by_tiles : add_by_units)(context, layer, features, input);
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
