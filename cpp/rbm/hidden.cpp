#include "rbm/hidden.hpp"

#include "core/blocked.hpp"
#include "rbm/column_index.hpp"

namespace boltz {
namespace {

// When rows share few units, the weights come from memory. Visiting the units in order fetches each
// row of weights once, ahead of its use.
void add_by_units(const Context& context, const Block& block, const States& states,
                  DenseView input) {
  const int n = states.size(), width = block.width(), n_parts = std::min(n, context.n_threads);
  parallel_for(context, n_parts, states.n_entries * (width / 4.), [&](int64_t part, int) {
    thread_local ColumnIndex<> index;
    index.reset({0, block.size});
    const int first = int(n * part / n_parts), end = int(n * (part + 1) / n_parts);
    index.add(0, std::span(states.rows).subspan(first, end - first), first);
    const auto columns = index.sort();
    for (size_t k = 0; k < columns.size(); ++k) {
      const float* w = block.weights[columns[k].unit];
      const float* next = block.weights[columns[std::min(k + 2, columns.size() - 1)].unit];
      for (const auto [r, value] : index.entries(columns[k])) {
        float* out = input[r];
        for (int j = 0; j < width; j += 2 * kLanes) {
          __builtin_prefetch(next + j);
          store(out + j, load(out + j) + value * load(w + j));
          store(out + j + kLanes, load(out + j + kLanes) + value * load(w + j + kLanes));
        }
      }
    }
  });
}

// When they share many, a small tile of the weights serves them all from cache.
void add_by_tiles(const Context& context, const Block& block, const States& states,
                  DenseView input) {
  constexpr int kRows = 128;
  const int n = states.size(), n_slices = ceil_div(block.width(), kSlice);
  const auto task = [&](int t, int) {
    const int begin = t % n_slices * kSlice, width = std::min(kSlice, block.width() - begin);
    const int first = t / n_slices * kRows, n_rows = std::min(kRows, n - first);
    const DenseView out = input.at(first, begin), weights = block.weights.at(0, begin);
    if (states.is_dense) {
      return add_product(out, states.dense.at(first, 0), weights, n_rows, width, block.size);
    }
    thread_local BlockedProduct product;
    product.add(out, std::span(states.rows).subspan(first, n_rows), weights, block.size, width);
  };
  parallel_for(context, n_slices * ceil_div(n, kRows), states.n_entries * (block.width() / 8.),
               task);
}

}  // namespace

void add_block_input(const Context& context, const Block& block, const States& states,
                     DenseView input) {
  const bool by_tiles = states.is_dense || (states.mean_length() > 0.03 * block.size &&
                                            states.n_entries > 4 * int64_t(block.size));
  (by_tiles ? add_by_tiles : add_by_units)(context, block, states, input);
}

void hidden_input(const Context& context, const Network& net, const Batch& batch, Dense& input) {
  input.resize(batch.size(), net.width());
  for_each_row(context, batch.size(), net.width() / 8,
               [&](int r, int) { std::copy_n(net.hidden_bias, net.width(), input[r]); });
  for (int b = 0; b < net.n_feature_blocks(); ++b)
    add_block_input(context, net.blocks[b], batch.blocks[b], input);
}

void add_label_input(const Context& context, const Network& net, const Batch& batch,
                     DenseView input) {
  if (!net.n_classes) return;
  const States& labels = batch.labels();
  for_each_row(context, labels.size(), net.width() / 2, [&](int r, int) {
    add_rows(labels.rows[r], net.labels().weights, 0, net.width(), from(input[r]), into(input[r]));
  });
}

void sample_hidden(const Context& context, DenseView input, int n_rows, Key key, Hidden& hidden,
                   std::span<const float> betas) {
  const int width = int(input.stride);
  hidden.resize(n_rows, width);
  hidden.is_binary = true;
  for_each_row(context, n_rows, 3 * width, [&](int r, int) {
    const float beta = betas.empty() ? 1 : betas[r];
    const auto scaled = [beta, row = input[r]](int j) { return beta * load(row + j); };
    hidden_units::sample(width, scaled, key(r), hidden.values[r]);
  });
}

}  // namespace boltz
