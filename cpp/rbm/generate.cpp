#include "rbm/generate.hpp"

#include "rbm/exact_chains.hpp"

namespace boltz {
namespace {

// The known entries, and those of `sample` that are missing among them.
void fill_in(const Row& known, const Row& missing, const Row& sample, Row& out) {
  out = known;
  std::ranges::set_intersection(sample, missing, std::back_inserter(out), {}, &Entry::index,
                                &Entry::index);
  std::ranges::inplace_merge(out, out.begin() + known.size(), {}, &Entry::index);
}

}  // namespace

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
      context.poll();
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

void impute(const Context& context, const Network& net, const Matrix& X, int n_sweeps,
            uint64_t seed, DenseView out) {
  const int n_burn_in = n_sweeps / 4, n_blocks = net.n_feature_blocks();
  auto conditionals = conditionals_of(context, net);
  ExactChains chains(context, net);
  Batch known(net), missing(net), sample(net);
  for_each_chunk(context, X.n_rows, [&](int64_t first, int n) {
    known.read(context, net, X, first, n);
    for (int b = 0; b < n_blocks; ++b) {
      missing.blocks[b].rows = known.blocks[b].missing;
      missing.blocks[b].finish(context, net.blocks[b]);
    }
    chains.start_hot(n, Key(seed)(first)(0), &missing);
    chains.betas.clear();
    for (int b = 0; b < n_blocks; ++b) sample.blocks[b].rows = chains.visible.blocks[b].rows;
    for (int sweep = 0; sweep < n_sweeps; ++sweep) {
      for (int b = 0; b < n_blocks; ++b) {
        for_each_row(context, n, 4 * net.blocks[b].size, [&](int r, int) {
          fill_in(known.blocks[b].rows[r], missing.blocks[b].rows[r], sample.blocks[b].rows[r],
                  chains.visible.blocks[b].rows[r]);
        });
        chains.visible.blocks[b].finish(context, net.blocks[b]);
      }
      chains.compute_input();
      chains.sample_hidden(Key(seed)(first)(1)(sweep));
      for (int b = 0; b < n_blocks; ++b) {
        const DenseView means =
            sweep < n_burn_in ? DenseView{} : out.at(first, net.blocks[b].first_column);
        conditionals[b].sample({chains.hidden, {}, &missing.blocks[b]},
                               Key(seed + b)(first)(2)(sweep), sample.blocks[b], means);
      }
      context.poll();
    }
    for (float* mean = out[first]; mean < out[first + n]; ++mean) *mean /= n_sweeps - n_burn_in;
  });
}

}  // namespace boltz
