// Chains that sweep with the stored weights. Sampling, the pool and AIS run these.
#pragma once

#include <optional>

#include "rbm/chains.hpp"
#include "rbm/thinned.hpp"

namespace boltz {

class ExactChains : public Chains {
 public:
  ExactChains(const Context& context, const Network& net, const Hazards& hazards = {});

  bool keep_labels = false;

  // Starts n chains at infinite temperature, from which they are exact samples.
  void start_hot(int n, Key key);

  // These two follow sample_hidden() in a sweep.
  void sample_visible(Key key);
  void compute_input();

  void sweep(Key key) {
    sample_hidden(key(0));
    sample_visible(key(1));
    compute_input();
  }

 private:
  int n_free_blocks() const {
    return keep_labels ? net_.n_feature_blocks() : int(net_.blocks.size());
  }

  std::vector<VisibleConditional> conditionals_;  // by block
  std::vector<std::optional<ThinnedSampler>> thinned_;
};

}  // namespace boltz
