#include "rbm/chains.hpp"

namespace boltz {
namespace {

bool is_binary(const States& states) {
  bool binary = true;
  for (const Row& row : states.rows) {
    for (const Entry entry : row) binary &= entry.value == 1;
  }
  return binary;
}

double bias_above_base(const Block& block, const Row& row) {
  double total = block.bias_term(row);
  if (block.base_bias) {
    for (const auto [i, value] : row) total -= double(block.base_bias[i]) * value;
  }
  return total;
}

}  // namespace

Chains::Chains(const Context& context, const Network& net, const Hazards& hazards)
    : visible(net),
      context_(context),
      net_(net),
      conditionals_(conditionals_of(context, net)),
      thinned_(net.blocks.size()) {
  for (size_t b = 0; b < hazards.size(); ++b) {
    if (!hazards[b].empty()) thinned_[b].emplace(context, net.blocks[b], hazards[b]);
  }
}

void Chains::start_hot(int n, Key key, const Batch* groups) {
  betas.assign(n, 0);
  hidden.resize(n, net_.width());
  for (int r = 0; r < n; ++r) {
    hidden.rows[r].clear();
    hidden.fill(r);
  }
  for (int b = 0; b < n_free_blocks(); ++b) {
    conditionals_[b].sample({hidden, betas, groups ? &groups->blocks[b] : nullptr}, key(b),
                            visible.blocks[b]);
  }
}

void Chains::restart(int chain, const Batch& batch, int r, const float* hidden_input, Key key) {
  for (size_t b = 0; b < thinned_.size(); ++b) {
    if (!thinned_[b]) continue;  // a Gibbs sweep does not look at the old state
    Row& row = visible.blocks[b].rows[chain];
    row.clear();
    for (const auto [i, value] : batch.blocks[b].rows[r]) {
      if (value >= 0.5f) row.push_back({i, 1});
    }
  }
  Random random(key(chain));
  hidden_units::sample(net_.width(), from(hidden_input), random, hidden.rows[chain]);
  hidden.fill(chain);
}

void Chains::sample_visible(Key key) {
  for (int b = 0; b < n_free_blocks(); ++b) {
    States& states = visible.blocks[b];
    const bool is_restricted = keep_missing && b < net_.n_feature_blocks();
    const Condition condition{hidden, betas, is_restricted ? &states : nullptr};
    if (thinned_[b] && is_binary(states)) {
      thinned_[b]->sample(condition, key(b), states);
    } else {
      conditionals_[b].sample(condition, key(b), states);
    }
    if (is_restricted) states.drop_missing(context_, net_.blocks[b]);
  }
}

void Chains::compute_input() {
  hidden_input(context_, net_, visible, input);
  add_label_input(context_, net_, visible, input);
}

void Chains::sample_hidden(Key key) {
  boltz::sample_hidden(context_, input, size(), key, hidden, betas);
}

double Chains::log_weight(int r, float beta) const {
  double linear = 0;
  for (size_t b = 0; b < net_.blocks.size(); ++b) {
    linear += bias_above_base(net_.blocks[b], visible.blocks[b].rows[r]);
  }
  const auto scaled = [&](int j) { return beta * load(input[r] + j); };
  return beta * linear + hidden_units::log_normalizer(net_.width(), scaled);
}

void Chains::exchange(int n_per_level, int parity, Key key) {
  const int n_pairs = (size() / n_per_level - parity) / 2 * n_per_level;
  for_each_row(context_, n_pairs, 8 * net_.width(), [&](int pair, int) {
    const int a = (pair / n_per_level * 2 + parity) * n_per_level + pair % n_per_level;
    const int b = a + n_per_level;
    const double gain = log_weight(a, betas[b]) + log_weight(b, betas[a]) -
                        log_weight(a, betas[a]) - log_weight(b, betas[b]);
    if (std::log(key.uniform(pair)) >= gain) return;
    for (States& states : visible.blocks) std::swap(states.rows[a], states.rows[b]);
    std::swap_ranges(input[a], input[a] + net_.width(), input[b]);
  });
  for (size_t b = 0; b < net_.blocks.size(); ++b)
    visible.blocks[b].finish(context_, net_.blocks[b]);
}

}  // namespace boltz
