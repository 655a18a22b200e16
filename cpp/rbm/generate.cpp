#include "rbm/generate.hpp"

#include "rbm/exact_chains.hpp"

namespace boltz {

void SparseRows::append(const std::vector<Row>& rows) {
  for (const Row& row : rows) {
    for (const auto [i, value] : row) {
      columns.push_back(i);
      values.push_back(value);
    }
    starts.push_back(int64_t(values.size()));
  }
}

SparseRows gibbs(const Context& context, const Network& net, const GibbsRun& run) {
  SparseRows samples;
  ExactChains chains(context, net, run.hazards);
  chains.keep_missing = run.initial;
  chains.keep_labels = run.keep_labels;
  const int n_cooling = run.initial ? 0 : run.n_sweeps / 2;
  for_each_chunk(context, run.n_chains, [&](int64_t first, int n) {
    const Key key = Key(run.seed)(first);
    if (run.classes) chains.visible.set_classes(context, net, {run.classes + first, size_t(n)});
    if (run.initial) {
      chains.visible.read(context, net, *run.initial, first, n);
    } else {
      chains.start_hot(n, key(0));
    }
    for (int sweep = 0; sweep < run.n_sweeps; ++sweep) {
      chains.betas.assign(sweep < n_cooling ? n : 0, (sweep + 1.f) / (n_cooling + 1));
      chains.compute_input();
      chains.sample_hidden(key(1)(sweep));
      chains.sample_visible(key(2)(sweep));
      context.poll((first + n * (sweep + 1.0) / run.n_sweeps) / run.n_chains);
    }
    samples.append(chains.visible.joined_features(net));
  });
  return samples;
}

SparseRows sample_visible(const Context& context, const Network& net, const Matrix& H,
                          uint64_t seed) {
  SparseRows samples;
  auto conditionals = conditionals_of(context, net);
  Hidden hidden;
  Batch visible(net);
  for_each_chunk(context, H.n_rows, [&](int64_t first, int n) {
    hidden.read(context, H, net.width(), first, n);
    for (int b = 0; b < net.n_feature_blocks(); ++b) {
      conditionals[b].sample({hidden}, Key(seed + b)(first), visible.blocks[b]);
    }
    samples.append(visible.joined_features(net));
  });
  return samples;
}

}  // namespace boltz
