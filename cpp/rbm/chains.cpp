#include "rbm/chains.hpp"

namespace boltz {
namespace {

bool is_binary(const Batch& batch) {
  bool binary = true;
  for (const Row& row : batch.rows) {
    for (const Entry entry : row) binary &= entry.value == 1;
  }
  return binary;
}

double bias_above_base(const Layer& layer, const Row& row) {
  double total = layer.bias_term(row);
  if (layer.base_bias) {
    for (const auto [i, value] : row) total -= double(layer.base_bias[i]) * value;
  }
  return total;
}

}  // namespace

Chains::Chains(const Context& context, const Network& net, std::span<const float> hazards)
    : context_(context),
      net_(net),
      feature_conditional_(context, net.features),
      label_conditional_(context, net.labels) {
  if (!hazards.empty()) thinned_.emplace(context, net.features, hazards);
}

void Chains::start_hot(int n, Key key, const Batch* groups) {
  betas.assign(n, 0);
  hidden.resize(n, net_.width());
  for (int r = 0; r < n; ++r) {
    hidden.rows[r].clear();
    hidden.fill(r);
  }
  feature_conditional_.sample({hidden, betas, groups}, key(0), features);
  if (net_.labels.size && !keep_labels) label_conditional_.sample({hidden, betas}, key(1), labels);
}

void Chains::sample_visible(Key key) {
  const Given given{hidden, betas, keep_groups ? &features : nullptr};
  if (thinned_ && is_binary(features)) {
    thinned_->sample(given, key(0), features);
  } else {
    feature_conditional_.sample(given, key(0), features);
  }
  if (net_.labels.size && !keep_labels) label_conditional_.sample({hidden, betas}, key(1), labels);
}

void Chains::compute_input() {
  hidden_input(context_, net_, features, input);
  add_label_input(context_, net_, labels, input);
}

void Chains::sample_hidden(Key key) {
  boltz::sample_hidden(context_, input, size(), key, hidden, betas);
}

double Chains::log_weight(int r, float beta) const {
  double linear = bias_above_base(net_.features, features.rows[r]);
  if (labels.size()) linear += bias_above_base(net_.labels, labels.rows[r]);
  return beta * linear +
         sum_softplus(net_.width(), [&](int j) { return beta * load(input[r] + j); });
}

void Chains::exchange(int n_per_level, int parity, Key key) {
  const int n_pairs = (size() / n_per_level - parity) / 2 * n_per_level;
  for_each_row(context_, n_pairs, 8 * net_.width(), [&](int pair, int) {
    const int a = (pair / n_per_level * 2 + parity) * n_per_level + pair % n_per_level;
    const int b = a + n_per_level;
    const double gain = log_weight(a, betas[b]) + log_weight(b, betas[a]) -
                        log_weight(a, betas[a]) - log_weight(b, betas[b]);
    if (std::log(key.uniform(pair)) >= gain) return;
    std::swap(features.rows[a], features.rows[b]);
    if (labels.size()) std::swap(labels.rows[a], labels.rows[b]);
    std::swap_ranges(input[a], input[a] + net_.width(), input[b]);
  });
  features.finish(context_, net_.features);
  labels.finish(context_, net_.labels);
}

}  // namespace boltz
