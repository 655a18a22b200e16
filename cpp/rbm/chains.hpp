// Markov chains over an RBM. Training, sampling, imputation and AIS all run these sweeps.
#pragma once

#include <optional>

#include "rbm/hidden.hpp"
#include "rbm/thinned.hpp"

namespace boltz {

// Chain r samples p(v, h) proportional to exp(-betas[r] E(v, h) - (1 - betas[r]) E0(v)), where E0
// has the base biases and no weights.
class Chains {
 public:
  // With hazards, binary features move by the thinned sampler.
  Chains(const Context& context, const Network& net, std::span<const float> hazards = {});

  Batch features, labels;
  Dense input;  // to the hidden units, from both
  Hidden hidden;
  std::vector<float> betas;  // empty when all are 1
  bool keep_groups = false;  // resample only the softmax groups that each chain has
  bool keep_labels = false;

  int size() const { return features.size(); }

  // Starts n chains at infinite temperature, from which they are exact samples.
  void start_hot(int n, Key key, const Batch* groups = nullptr);

  // The halves of a sweep. compute_input() comes between them.
  void sample_visible(Key key);
  void compute_input();
  void sample_hidden(Key key);

  void sweep(Key key) {
    sample_hidden(key(0));
    sample_visible(key(1));
    compute_input();
  }

  // log sum_h of chain r's weight at any beta, apart from terms that do not depend on beta.
  double log_weight(int r, float beta) const;

  // Parallel tempering. Chains lie in levels of n_per_level, and every other pair of neighbouring
  // levels, from `parity` on, offers to swap its states.
  void exchange(int n_per_level, int parity, Key key);

 private:
  const Context& context_;
  const Network& net_;
  VisibleConditional feature_conditional_, label_conditional_;
  std::optional<ThinnedSampler> thinned_;
};

}  // namespace boltz
