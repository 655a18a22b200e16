// A flip changes the energy by 2 s_i input_i. It happens if s_i input_i is below a random
// threshold.
#pragma once

#include "core/math.hpp"
#include "pairwise/dynamics.hpp"

namespace boltz {

// Turns a uniform variate u into a threshold. T/2 times a logistic variate gives Gibbs's
// probability, and T/2 times an exponential one gives Metropolis's.
class Threshold {
 public:
  // The scale stays above 0 at zero temperature, where ties are then still settled by the rule.
  Threshold(Dynamics dynamics, double temperature)
      : logistic_(dynamics == Dynamics::kGibbs),
        scale_(dynamics == Dynamics::kDescent ? 0 : std::clamp(temperature / 2, 1e-30, 1e30)),
        slope_(scale_ * 0.693147181f * 0x1p-23f),
        intercept_(scale_ * 0.693147181f * 127.001f) {}

  Floats exact(Floats u) const {
    return -scale_ * log(logistic_ ? u / max(1.f - u, broadcast(0x1p-32f)) : u);
  }
  float exact(float u) const { return exact(broadcast(u))[0]; }

  // At least exact(u), without a logarithm: the bits of u, read as an integer, interpolate
  // 2^23 (127 + log2 u) linearly between powers of two, and so never exceed it.
  Floats ceiling(Floats u) const { return intercept_ - slope_ * to_floats(Ints(u)); }
  float ceiling(float u) const { return ceiling(broadcast(u))[0]; }

 private:
  bool logistic_;
  float scale_, slope_, intercept_;
};

}  // namespace boltz
