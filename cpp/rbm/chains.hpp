// The state of Markov chains over an RBM, and the moves that do not read its weights.
#pragma once

#include "rbm/condition.hpp"
#include "rbm/hidden.hpp"

namespace boltz {

// Chain r samples p(v, h) proportional to exp(-betas[r] E(v, h) - (1 - betas[r]) E0(v)), where E0
// has the base biases and no weights.
class Chains {
 public:
  Chains(const Context& context, const Network& net, const Hazards& hazards = {})
      : visible(net), context_(context), net_(net), hazards_(hazards) {
    hazards_.resize(net.blocks.size());
  }

  Batch visible;
  Dense input;  // to the hidden units
  Hidden hidden;
  std::vector<float> betas;   // empty when all are 1
  bool keep_missing = false;  // the groups that a chain lacks stay out of its model

  int size() const { return hidden.size(); }

  // What the next sweep of block b is conditioned on, and whether it is a thinned one.
  Condition condition(int b) const;
  bool thins(int b) const;

  // Moves a chain to row r of a batch, whose hidden input is given. Its visible half-sweep must
  // come next.
  void restart(int chain, const Batch& batch, int r, const float* hidden_input, Key key);

  void sample_hidden(Key key);

  // log sum_h of chain r's weight at beta `to`, less that at beta `from`.
  double log_weight_gain(int r, float from, float to) const;

  // Parallel tempering. Chains lie in levels of n_per_level, and every other pair of neighbouring
  // levels, from `parity` on, offers to swap its states.
  void exchange(int n_per_level, int parity, Key key);

 protected:
  const Context& context_;
  const Network& net_;
  Hazards hazards_;
};

}  // namespace boltz
