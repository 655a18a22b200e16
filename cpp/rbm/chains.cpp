#include "rbm/chains.hpp"

namespace boltz {
namespace {

double bias_above_base(const Block& block, const Row& row) {
  double total = block.bias_term(row);
  if (block.base_bias) {
    for (const auto [i, value] : row) total -= double(block.base_bias[i]) * value;
  }
  return total;
}

}  // namespace

Condition Chains::condition(int b) const {
  const States& states = visible.blocks[b];
  const auto lacks_groups = [&](const Row& row) { return net_.blocks[b].lacks_groups(row); };
  const bool is_restricted =
      keep_missing && b < net_.n_feature_blocks() && std::ranges::any_of(states.rows, lacks_groups);
  return {hidden, betas, is_restricted ? &states : nullptr};
}

bool Chains::thins(int b) const {
  return !hazards_[b].empty() && visible.blocks[b].values == Values::kBinary;
}

void Chains::restart(int chain, const Batch& batch, int r, const float* hidden_input, Key key) {
  for (size_t b = 0; b < hazards_.size(); ++b) {
    if (hazards_[b].empty()) continue;  // a Gibbs sweep does not look at the old state
    Row& row = visible.blocks[b].rows[chain];
    row.clear();
    for (const auto [i, value] : batch.blocks[b].rows[r]) {
      if (value >= 0.5f) row.push_back({i, 1});
    }
  }
  hidden_units::sample(net_.width(), from(hidden_input), key(chain), hidden.values[chain]);
}

void Chains::sample_hidden(Key key) {
  boltz::sample_hidden(context_, input, visible.size(), key, hidden, betas);
}

double Chains::log_weight_gain(int r, float from, float to) const {
  double linear = 0;
  for (size_t b = 0; b < net_.blocks.size(); ++b) {
    linear += bias_above_base(net_.blocks[b], visible.blocks[b].rows[r]);
  }
  const auto at = [&](float beta) {
    const auto scaled = [&](int j) { return beta * load(input[r] + j); };
    return beta * linear + hidden_units::log_normalizer(net_.width(), scaled);
  };
  return at(to) - at(from);
}

void Chains::exchange(int n_per_level, int parity, Key key) {
  const int n_pairs = (size() / n_per_level - parity) / 2 * n_per_level;
  for_each_row(context_, n_pairs, 8 * net_.width(), [&](int pair, int) {
    const int a = (pair / n_per_level * 2 + parity) * n_per_level + pair % n_per_level;
    const int b = a + n_per_level;
    const double gain =
        log_weight_gain(a, betas[a], betas[b]) + log_weight_gain(b, betas[b], betas[a]);
    if (std::log(key.uniform(pair)) >= gain) return;
    for (States& states : visible.blocks) std::swap(states.rows[a], states.rows[b]);
    std::swap_ranges(input[a], input[a] + net_.width(), input[b]);
  });
  for (size_t b = 0; b < net_.blocks.size(); ++b)
    visible.blocks[b].finish(context_, net_.blocks[b]);
}

}  // namespace boltz
