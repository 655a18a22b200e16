// One replica of a spin model, which keeps every spin's input up to date as spins flip.
#pragma once

#include <algorithm>
#include <vector>

#include "core/random.hpp"
#include "pairwise/couplings.hpp"
#include "pairwise/threshold.hpp"

namespace boltz {

class Replica {
 public:
  Replica(const Couplings& couplings, std::span<const float> field, const int8_t* spins, Key key)
      : couplings_(couplings),
        field_(field),
        n_(couplings.size()),
        random_(key(0)),
        sites_(key(1)),
        spins_(padded(n_)),
        inputs_(padded(n_)) {
    for (int i = 0; i < n_; ++i) {
      spins_[i] = spins[i];
      inputs_[i] = couplings.rounded(i, field[i]);
    }
    for (int i = 0; i < n_; ++i) couplings.add_to_inputs(i, spins_[i], inputs_.data());
  }

  // Most visits flip nothing, and which do is unpredictable. So each block of spins is screened
  // without a branch, and only those that may flip, or whose input has since changed, are visited.
  void sweep(Order order, const Threshold threshold) {
    if (order == Order::kSynchronous) old_inputs_ = inputs_;
    float *spins = spins_.data(), *inputs = inputs_.data();
    const float* seen = order == Order::kSynchronous ? old_inputs_.data() : inputs;
    const auto visit = [&](int i, float u) {
      const float cost = spins[i] * seen[i];
      if (!(cost < threshold.ceiling(u))) return false;
      const float change = cost < threshold.exact(u) ? -2.f * spins[i] : 0;
      spins[i] += change;
      couplings_.add_to_inputs(i, change, inputs);
      return true;
    };

    Random random = random_;
    for (int begin = 0; begin < n_; begin += kBlock) {
      const int count = std::min(kBlock, n_ - begin);
      alignas(Floats) float uniforms[kBlock];
      uint64_t pending = 0;
      for (int k = 0; k < count; k += kLanes) {
        const Floats u = random.uniform();
        store(uniforms + k, u);
        const Floats cost = load(spins + begin + k) * load(seen + begin + k);
        pending |= uint64_t(bit_mask(cost < threshold.ceiling(u))) << k;
      }
      if (order == Order::kRandom) {
        for (int k = 0; k < count; ++k) visit(random_site(), uniforms[k]);
        continue;
      }
      for (pending &= ~uint64_t(0) >> (kBlock - count); pending;) {
        const int k = std::countr_zero(pending);
        pending &= pending - 1;
        if (visit(begin + k, uniforms[k])) pending |= couplings_.later_neighbours(begin + k);
      }
    }
    random_ = random;
  }

  // Whether no flip would lower the energy.
  bool is_stable() const {
    for (int i = 0; i < n_; ++i) {
      if (spins_[i] * inputs_[i] < 0) return false;
    }
    return true;
  }

  double energy() const {
    double energy = 0;
    for (int i = 0; i < n_; ++i) energy -= 0.5 * spins_[i] * (double(inputs_[i]) + field_[i]);
    return energy;
  }

  void write(int8_t* spins) const {
    for (int i = 0; i < n_; ++i) spins[i] = int8_t(spins_[i]);
  }

 private:
  static constexpr int kBlock = Couplings::kBlock;

  int random_site() { return int(__uint128_t(sites_.bits(n_sites_drawn_++)) * n_ >> 64); }

  const Couplings& couplings_;
  std::span<const float> field_;
  int n_;
  Random random_;
  Key sites_;
  uint64_t n_sites_drawn_ = 0;
  std::vector<float> spins_, inputs_, old_inputs_;
};

}  // namespace boltz
