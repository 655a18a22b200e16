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
  Chains(const Context& context, const Network& net, const Hazards& hazards = {});

  Batch visible;
  Dense input;  // to the hidden units
  Hidden hidden;
  std::vector<float> betas;   // empty when all are 1
  bool keep_missing = false;  // the features that a chain lacks stay out of its model
  bool keep_labels = false;

  int size() const { return visible.size(); }

  // Starts n chains at infinite temperature, from which they are exact samples. With `groups`,
  // each draws only the groups that it has there.
  void start_hot(int n, Key key, const Batch* groups = nullptr);

  // Moves a chain to row r of a batch, whose hidden input is given. Its next half-sweep must be
  // sample_visible().
  void restart(int chain, const Batch& batch, int r, const float* hidden_input, Key key);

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
  int n_free_blocks() const {
    return keep_labels ? net_.n_feature_blocks() : int(net_.blocks.size());
  }

  const Context& context_;
  const Network& net_;
  std::vector<VisibleConditional> conditionals_;  // by block
  std::vector<std::optional<ThinnedSampler>> thinned_;
};

}  // namespace boltz
