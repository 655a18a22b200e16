// The spin kernel: one replica of a model if V is float, or one in each lane if V is Floats.
#pragma once

#include <algorithm>
#include <vector>

#include "core/random.hpp"
#include "pairwise/chains.hpp"
#include "pairwise/couplings.hpp"

namespace boltz {

template <class V>
class Replicas {
 public:
  static constexpr int kWidth = sizeof(V) / sizeof(float);

  // Starts from chain `first` and those after it. Spare lanes repeat the last chain.
  Replicas(const Couplings& couplings, const Chains& chains, int64_t first, Key key)
      : couplings_(couplings),
        n_(couplings.size()),
        random_(key(0)),
        sites_(key(1)),
        spins_(n_),
        inputs_(padded(n_)) {
    for (int lane = 0; lane < kWidth; ++lane) {
      const int64_t offset = std::min(first + lane, chains.count - 1) * n_;
      fields_[lane] = &chains.fields[offset % chains.fields.size()];
      for (int i = 0; i < n_; ++i) {
        at(spins_, i, lane) = chains.spins[offset + i];
        at(inputs_, i, lane) = couplings.rounded(i, fields_[lane][i]);
      }
    }
    for (int i = 0; i < n_; ++i) couplings.spread(i, spins_[i], inputs_.data());
  }

  // A flip changes the energy by 2 s_i input_i, and happens if that is below a random threshold.
  void sweep(Dynamics dynamics, Order order, double temperature) {
    if (order == Order::kSynchronous) old_inputs_ = inputs_;
    V *spins = spins_.data(), *inputs = inputs_.data();
    const V* seen = order == Order::kSynchronous ? old_inputs_.data() : inputs;
    for (int begin = 0; begin < n_; begin += kBlock) {
      const int count = std::min(kBlock, n_ - begin);
      float thresholds[kBlock * kWidth];
      draw_thresholds(dynamics, temperature, count * kWidth, thresholds);
      for (int k = 0; k < count; ++k) {
        const int i = order == Order::kRandom ? random_site() : begin + k;
        const auto flips = spins[i] * seen[i] < load<V>(thresholds + k * kWidth);
        if (!any(flips)) continue;
        const V change = flips ? -2.f * spins[i] : V{};
        spins[i] += change;
        couplings_.spread(i, change, inputs);
      }
    }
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
  static constexpr int kBlock = 64;

  static bool any(bool truth) { return truth; }
  static bool any(Ints truth) { return bit_mask(truth); }

  static float& at(std::vector<V>& values, int i, int lane) {
    return reinterpret_cast<float*>(&values[i])[lane];
  }
  static float at(const std::vector<V>& values, int i, int lane) {
    return reinterpret_cast<const float*>(&values[i])[lane];
  }

  // T/2 times a logistic variate gives Gibbs's probability, and times an exponential one gives
  // Metropolis's. Drawn ahead, they keep logarithms off the path from one flip to the next.
  void draw_thresholds(Dynamics dynamics, double temperature, int count, float* thresholds) {
    const float scale = float(std::clamp(temperature / 2, 1e-30, 1e30));  // ties stay random at 0
    Random random = random_;
    const auto fill = [&](auto draw) {
      for (int k = 0; k < count; k += kLanes) store(thresholds + k, scale * draw());
    };
    if (dynamics == Dynamics::kGibbs) {
      fill([&] { return log(max(broadcast(0x1p-32f), 1.f / random.uniform() - 1.f)); });
    } else if (dynamics == Dynamics::kMetropolis) {
      fill([&] { return random.exponential(); });
    } else {
      fill([] { return Floats{}; });
    }
    random_ = random;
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
