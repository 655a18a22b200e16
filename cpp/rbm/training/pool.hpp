// Weighted samples of the model, from which some chains restart at every step. A step that makes a
// mode heavier shows in the next step's draws, whether or not any chain can cross to that mode.
#pragma once

#include "rbm/chains.hpp"

namespace boltz {

struct Pool {
  const Matrix* members = nullptr;  // whole visible layers, any label included
  const double* offsets = nullptr;  // a member's log weight is this less its free energy
};

// The members that one step draws from.
class PoolBatch {
 public:
  PoolBatch(const Context& context, const Network& net, Pool pool)
      : visible(net), context_(context), net_(net), pool_(pool) {}

  Batch visible;
  Dense input;  // to the hidden units, which the caller computes

  // Reads about n evenly spaced members. Successive steps go through them all.
  void read(int n, uint64_t step);

  // Restarts the first n chains from members, drawn by their weights under the network as it is.
  void restart(Chains& chains, int n, Key key);

 private:
  void weigh();

  const Context& context_;
  const Network& net_;
  Pool pool_;
  std::vector<int64_t> numbers_;  // of the members that were read
  std::vector<double> log_weights_;
};

}  // namespace boltz
