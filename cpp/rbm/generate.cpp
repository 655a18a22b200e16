#include "rbm/generate.hpp"

#include "rbm/chains.hpp"

namespace boltz {
namespace {

// The entries of `row`, with those that are NaN taken from `sample`.
void fill_in(const Row& row, const Row& sample, Row& out) {
  out.clear();
  auto drawn = sample.begin();
  for (const Entry entry : row) {
    while (drawn != sample.end() && drawn->index < entry.index) ++drawn;
    if (!std::isnan(entry.value)) {
      out.push_back(entry);
    } else if (drawn != sample.end() && drawn->index == entry.index) {
      out.push_back(*drawn);
    }
  }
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
  Chains chains(context, net, run.hazards);
  chains.keep_groups = run.initial;
  chains.keep_labels = run.keep_labels;
  const int n_cooling = run.initial ? 0 : run.n_sweeps / 2;
  for_each_chunk(context, run.n_chains, [&](int64_t first, int n) {
    const Key key = Key(run.seed)(first);
    if (run.classes) chains.labels.set_classes(context, net, {run.classes + first, size_t(n)});
    if (run.initial) {
      chains.features.read(context, net.features, *run.initial, first, n);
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
    samples.append(chains.features.rows);
  });
  return samples;
}

SparseRows sample_visible(const Context& context, const Network& net, const Matrix& H, Key key) {
  SparseRows samples;
  VisibleConditional conditional(context, net.features);
  Hidden hidden;
  Batch visible;
  for_each_chunk(context, H.n_rows, [&](int64_t first, int n) {
    hidden.read(context, H, net.width(), first, n);
    conditional.sample({hidden}, key(first), visible);
    samples.append(visible.rows);
  });
  return samples;
}

void impute(const Context& context, const Network& net, const Matrix& X, int n_sweeps, Key key,
            Block out) {
  const Layer& layer = net.features;
  const int n_burn_in = n_sweeps / 4;
  VisibleConditional conditional(context, layer);
  Chains chains(context, net);
  std::vector<Row> known;
  Batch missing, sample;
  for_each_chunk(context, X.n_rows, [&](int64_t first, int n) {
    known.resize(n);
    missing.rows.resize(n);
    for_each_row(context, n, 4 * layer.size, [&](int r, int) {
      X.read_row(first + r, known[r]);
      missing.rows[r] = known[r];
      std::erase_if(missing.rows[r], [](Entry entry) { return !std::isnan(entry.value); });
      if (auto* gaussian = std::get_if<Gaussian>(&layer.units))
        gaussian->prepare(known[r], layer.size);
    });
    missing.finish(context, layer);
    chains.start_hot(n, key(first)(0), &missing);
    chains.betas.clear();
    sample.rows = chains.features.rows;
    for (int sweep = 0; sweep < n_sweeps; ++sweep) {
      for_each_row(context, n, 4 * layer.size,
                   [&](int r, int) { fill_in(known[r], sample.rows[r], chains.features.rows[r]); });
      chains.features.finish(context, layer);
      chains.compute_input();
      chains.sample_hidden(key(first)(1)(sweep));
      const Block means = sweep < n_burn_in ? Block{} : out.at(first, 0);
      conditional.sample({chains.hidden, {}, &missing}, key(first)(2)(sweep), sample, means);
      context.poll();
    }
    for (float* mean = out[first]; mean < out[first + n]; ++mean) *mean /= n_sweeps - n_burn_in;
  });
}

}  // namespace boltz
