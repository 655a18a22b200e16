// The spin kernel: one replica of a model if V is float, or one in each lane if V is Floats.
#pragma once

#include <algorithm>
#include <vector>

#include "core/random.hpp"
#include "pairwise/chains.hpp"
#include "pairwise/couplings.hpp"
#include "pairwise/threshold.hpp"

namespace boltz {

template <class V>
class Replicas {
 public:
  static constexpr int kWidth = sizeof(V) / sizeof(float);

  // Starts from chain `first` and those after it. Spare lanes repeat the last chain.
  Replicas(const Couplings& couplings, const SpinChains& chains, int64_t first, Key key)
      : couplings_(couplings),
        n_(couplings.size()),
        random_(key(0)),
        sites_(key(1)),
        spins_(padded(n_)),
        inputs_(padded(n_)) {
    for (int lane = 0; lane < kWidth; ++lane) {
      const int64_t offset = std::min(first + lane, chains.count - 1) * n_;
      fields_[lane] = &chains.fields[offset % chains.fields.size()];
      for (int i = 0; i < n_; ++i) {
        at(spins_, i, lane) = chains.spins[offset + i];
        at(inputs_, i, lane) = couplings.rounded(i, fields_[lane][i]);
      }
    }
    for (int i = 0; i < n_; ++i) couplings.add_to_inputs(i, spins_[i], inputs_.data());
  }

  // Most visits flip nothing, and which do is unpredictable. So each block of spins is screened
  // without a branch, and only those that may flip, or whose input has since changed, are visited.
  void sweep(Order order, const Threshold threshold) {
    if (order == Order::kSynchronous) old_inputs_ = inputs_;
    V *spins = spins_.data(), *inputs = inputs_.data();
    const V* seen = order == Order::kSynchronous ? old_inputs_.data() : inputs;
    const auto visit = [&](int i, V u) {
      const V cost = spins[i] * seen[i];
      if (!any(cost < threshold.ceiling(u))) return false;
      const V change = cost < threshold.exact(u) ? -2.f * spins[i] : V{};
      spins[i] += change;
      couplings_.add_to_inputs(i, change, inputs);
      return true;
    };

    Random random = random_;
    for (int begin = 0; begin < n_; begin += kBlock) {
      const int count = std::min(kBlock, n_ - begin);
      alignas(Floats) V uniforms[kBlock];
      uint64_t pending = 0;
      for (int k = 0; k < count; k += kLanes / kWidth) {
        const Floats u = random.uniform();
        store(reinterpret_cast<float*>(uniforms + k), u);
        const Floats cost = load(spins + begin + k) * load(seen + begin + k);
        const unsigned may_flip = bit_mask(cost < threshold.ceiling(u));
        pending |= uint64_t(kWidth == 1 ? may_flip : may_flip != 0) << k;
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
      if (any(spins_[i] * inputs_[i] < 0.f)) return false;
    }
    return true;
  }

  struct Totals {
    double energy = 0, magnetization = 0;
  };

  Totals totals(int lane) const {
    Totals totals;
    for (int i = 0; i < n_; ++i) {
      const double spin = at(spins_, i, lane);
      totals.energy -= 0.5 * spin * (double(at(inputs_, i, lane)) + fields_[lane][i]);
      totals.magnetization += spin;
    }
    return totals;
  }

  void write(int lane, int8_t* spins) const {
    for (int i = 0; i < n_; ++i) spins[i] = int8_t(at(spins_, i, lane));
  }

 private:
  static constexpr int kBlock = Couplings::kBlock;

  static bool any(bool truth) { return truth; }
  static bool any(Ints truth) { return bit_mask(truth); }

  static float& at(std::vector<V>& values, int i, int lane) {
    return reinterpret_cast<float*>(&values[i])[lane];
  }
  static float at(const std::vector<V>& values, int i, int lane) {
    return reinterpret_cast<const float*>(&values[i])[lane];
  }

  int random_site() { return int(__uint128_t(sites_.bits(n_sites_drawn_++)) * n_ >> 64); }

  const Couplings& couplings_;
  int n_;
  Random random_;
  Key sites_;
  uint64_t n_sites_drawn_ = 0;
  const float* fields_[kWidth];
  std::vector<V> spins_, inputs_, old_inputs_;
};

}  // namespace boltz
