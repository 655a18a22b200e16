#include "rbm/exact_chains.hpp"

namespace boltz {

ExactChains::ExactChains(const Context& context, const Network& net, const Hazards& hazards)
    : Chains(context, net, hazards),
      conditionals_(conditionals_of(context, net)),
      thinned_(net.blocks.size()) {
  for (size_t b = 0; b < hazards.size(); ++b) {
    if (!hazards[b].empty()) thinned_[b].emplace(context, net.blocks[b], hazards[b]);
  }
}

void ExactChains::start_hot(int n, Key key) {
  betas.assign(n, 0);
  hidden.resize(n, net_.width());
  for (int r = 0; r < n; ++r) hidden.set(r, {});
  for (int b = 0; b < n_free_blocks(); ++b) {
    conditionals_[b].sample({hidden, betas}, key(b), visible.blocks[b]);
  }
}

void ExactChains::sample_visible(Key key) {
  for (int b = 0; b < n_free_blocks(); ++b) {
    States& states = visible.blocks[b];
    if (thins(b)) {
      thinned_[b]->sample(condition(b), key(b), states);
    } else {
      conditionals_[b].sample(condition(b), key(b), states);
    }
  }
}

void ExactChains::compute_input() {
  hidden_input(context_, net_, visible, input);
  add_label_input(context_, net_, visible, input);
}

}  // namespace boltz
