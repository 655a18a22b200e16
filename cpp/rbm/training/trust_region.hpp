// A rate that measures its own effect. After a step, the free energies of a few probe rows have
// moved apart by some deviation. Half its square estimates the Kullback-Leibler divergence that
// the step has put between the old model and the new, whatever the units and the data. The rate is
// corrected, one step late, so that the deviation stays near a given radius.
#pragma once

#include "rbm/hidden.hpp"

namespace boltz {

class TrustRegion {
 public:
  // `share` is the part of the full rate that steps may take, which this updates in place. It is 0
  // before the first step.
  TrustRegion(const Context& context, const Network& net, float radius, float* share)
      : probes(net), context_(context), net_(net), radius_(radius), share_(share) {}

  Batch probes;
  Dense input;  // to the hidden units, which the caller computes

  // Whether weights that are rounded to this quantum would hide a step. Each of a row's weights
  // errs by quantum^2 / 12, before the step and after, for the third or so of the hidden units that
  // are on. That must stay below a twentieth of the variance to be measured.
  bool needs_stored_weights(float quantum) const {
    double length = 0;
    for (const States& states : probes.blocks) length += states.mean_length();
    return double(quantum) * quantum / 6 * length * net_.n_hidden / 3 > radius_ * radius_ / 20;
  }

  static float share_of(const float* share) {
    return !share ? 1 : *share > 0 ? *share : kFirstShare;
  }
  float share() const { return share_of(share_); }

  // Call it before the first step and after each, with the input up to date.
  void measure();

 private:
  static constexpr float kFirstShare = 1e-3f;  // harmless, and enough to measure

  const Context& context_;
  const Network& net_;
  float radius_;
  float* share_;
  std::vector<double> log_weights_, earlier_;
};

}  // namespace boltz
