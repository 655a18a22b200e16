// Units that are 0 or 1.
#pragma once

#include "rbm/units/common.hpp"

namespace boltz {

struct Bernoulli : UnitDefaults {
  static constexpr bool kThinnable = true;
  static constexpr bool kScreenable = true;

  void sample(Inputs in, Random& random, Row& out) const {
    sample_screened(in, 0, [&](int unit) { return in.values[unit - in.begin]; }, random, out);
  }

  // The same from inputs that may be off by `error`. A unit is on if u (1 + exp(-input)) <= 1, for
  // a uniform u. Sixteen bits of u and a rough exponential nearly always settle that. The few
  // other draws take the rest of their u, and ask for exact(unit) if that is within the error.
  template <class Exact>
  [[gnu::flatten]] void sample_screened(Inputs in, float error, Exact exact, Random& stream,
                                        Row& out) const {
    const ExpBounds exp_bounds(error);
    Random random = stream;  // a copy stays in registers
    const Words spare_bits = random.bits();
    const uint64_t spare = load<uint64_t>(&spare_bits);
    for (int begin = 0; begin < in.size(); begin += 64) {
      const int n = std::min(64, in.size() - begin);
      float draws[64];
      uint64_t surely = 0, maybe = 0;
      for (int pair = 0; pair < n; pair += kPadding) {
        const Words bits = random.bits();
        for (const int k : {pair, pair + kLanes}) {
          const Floats u = to_floats(Ints(k == pair ? bits >> 16 : bits & 0xffff));
          const auto odds = exp_bounds(-load(in.values + begin + k));
          store(draws + k, u);
          surely |= uint64_t(bit_mask((u + 1.f) * (1.f + odds.upper) <= 0x1p16f)) << k;
          maybe |= uint64_t(bit_mask(u * (1.f + odds.lower) <= 0x1p16f)) << k;
        }
      }
      if (!(error <= ExpBounds::kMostError)) surely = 0, maybe = -1;
      const uint64_t real = ~uint64_t(0) >> (64 - n);  // not the padding
      for_each_bit(maybe & ~surely & real, [&](int k) {
        const double u = (double(draws[k]) + Key(spare).uniform(begin + k)) * 0x1p-16;
        const float bar = log(broadcast(float(u / (1 - u)) + 1e-30f))[0],
                    input = in.values[begin + k];
        const bool is_close = !(std::abs(input - bar) > error);
        surely |= uint64_t((is_close ? exact(in.begin + begin + k) : input) >= bar) << k;
      });
      for_each_bit(surely & real, [&](int k) { out.push_back({in.begin + begin + k, 1}); });
    }
    stream = random;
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
