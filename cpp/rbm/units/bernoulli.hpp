// Units that are 0 or 1.
#pragma once

#include "rbm/units/common.hpp"

namespace boltz {

struct Bernoulli : UnitDefaults {
  static constexpr bool kThinnable = true;

  void sample(Inputs in, Random& random, Row& out) const {
    uint64_t on = 0;
    for (int k = 0; k < in.size(); k += kLanes) {
      on |= uint64_t(bit_mask(random.bernoulli(load(in.values + k)))) << k;
    }
    for_each_bit(on, [&](int k) { out.push_back({in.begin + k, 1}); });
  }

  void to_means(Inputs in) const {
    for (int k = 0; k < in.size(); k += kLanes) store(in.values + k, sigmoid(load(in.values + k)));
  }

  double log_normalizer(Inputs in) const { return sum_softplus(in.size(), from(in.values)); }

  // log p(unit | the rest). A value that is not binary is compared with 1 - value.
  double log_conditional(const Blanket& blanket, Entry unit) const {
    const float flip = 1 - 2 * unit.value;
    const float* w = blanket.weights[unit.index];
    const double flipped = blanket.log_hidden_sum([&](int j) { return flip * load(w + j); });
    return -softplus(flip * blanket.bias[unit.index] + flipped - blanket.unchanged);
  }

  double n_states(int n_units) const { return std::exp2(n_units); }

  void write_state(uint64_t number, Row& out) const {
    for_each_bit(number, [&](int unit) { out.push_back({unit, 1}); });
  }
};

}  // namespace boltz
