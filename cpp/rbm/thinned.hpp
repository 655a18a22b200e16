// A sampler of Bernoulli units whose cost follows the units that are on.
//
// Unit i has a fixed rate q = 1 - exp(-hazard[i]). With input a, a unit that is off is looked at
// with probability q and then turns on with probability min(1, e^a / q); one that is on turns off
// with probability min(1, q e^-a). The two flows are min(q, e^a) and min(1, q e^-a), in the ratio
// e^a, so p(v | h) is exactly invariant. Only units that are on or looked at need their input.
#pragma once

#include "rbm/column_index.hpp"
#include "rbm/hidden_bits.hpp"
#include "rbm/looks.hpp"
#include "rbm/visible.hpp"

namespace boltz {

// One thread's step over some strips. It visits units in order, once for all chains. How the
// strips are shared among threads changes no draw.
class ThinnedSweep {
 public:
  // Adds to the index an entry (chain, 1) for each unit that is on in `visible`, which must be
  // binary, and then (chain, -1) for each look.
  template <int kKinds>
  void start(const Looks& looks, Range strips, const States& visible, Key key,
             ColumnIndex<kKinds>& index, int kind) {
    const int n = visible.size();
    looks_ = &looks;
    key_ = key(0);
    strip_ = strips.begin - 1;
    strip_end_ = 0;
    last_unit_.assign(n, -1);
    on_.clear();
    waiting_.resize(n + kWorthDeciding + kLanes);
    margins_.resize(waiting_.size());
    index.add(kind, visible.rows, 0);
    for (int strip = strips.begin; strip < strips.end; ++strip) {
      const Range units = looks.units_of({strip, strip + 1});
      index.add(kind, looks.count(strip, n, key(1)(strip)),
                [&looks, units, n, own = key(2)(strip)](size_t k) {
                  const auto [unit, chain] = looks.place(units, n, own.bits(k));
                  return typename ColumnIndex<kKinds>::Added{unit, {chain, -1}};
                });
    }
  }

  // Weighs a unit in the chains of its entries, given lanes terms(chain) that add up to h'w.
  template <class Terms>
  void weigh(const Block& block, int unit, Condition condition, std::span<const Entry> entries,
             int tag, Terms terms) {
    if (unit >= strip_end_ || n_draws_ < entries.size()) draw(unit, entries.size());
    const float *draws = draws_.data() + (n_draws_ -= entries.size()),
                log_rate = looks_->log_rate(unit);
    int* last_unit = last_unit_.data();
    Waiting* waiting = waiting_.data();
    Floats* margins = margins_.data();
    int n = n_waiting_;
    for (const auto [chain, sign] : entries) {
      if (std::exchange(last_unit[chain], unit) == unit) continue;  // only the first entry counts
      // Minus an exponential draw is the logarithm of a uniform one.
      const float rest = condition.input(block, unit, chain, 0) - log_rate - sign * *draws++;
      margins[n] = condition.beta(chain) * terms(chain) + rest / kLanes;
      waiting[n++] = {unit, chain, tag};
    }
    n_waiting_ = n;
  }

  // Adding up a vector's lanes is slow, so several units share that work. This must be done when
  // it is due, and may be done sooner. It calls turned_on(tag, chain) for each unit that is now on.
  bool is_due() const { return n_waiting_ >= kWorthDeciding; }
  template <class TurnedOn>
  [[gnu::flatten]] void decide(TurnedOn turned_on) {
    for (int first = 0; first < n_waiting_; first += 64) {
      const int n = std::min(64, n_waiting_ - first);
      uint64_t on = 0;
      for (int k = 0; k < n; k += kLanes)
        on |= uint64_t(bit_mask(sums(&margins_[first + k]) > 0)) << k;
      for_each_bit(on & ~uint64_t(0) >> (64 - n), [&](int k) {
        const auto [unit, chain, tag] = waiting_[first + k];
        on_.push_back({unit, chain});
        turned_on(tag, chain);
      });
    }
    n_waiting_ = 0;
  }

  // Lists all the units that are on, chain by chain.
  [[gnu::flatten]] void finish(ShardRows& rows, int shard) const {
    for (const auto [unit, chain] : on_) rows[{shard, chain}].push_back({unit, 1});
  }

 private:
  static constexpr int kWorthDeciding = 48;

  struct Waiting {
    int unit, chain, tag;
  };

  // Makes at least n exponential draws from the stream of the unit's strip.
  void draw(int unit, size_t n);

  const Looks* looks_ = nullptr;
  Key key_{0};
  Random random_{key_};
  int strip_ = 0, strip_end_ = 0;
  std::vector<float> draws_;
  size_t n_draws_ = 0;
  std::vector<int> last_unit_;  // of each chain
  std::vector<Waiting> waiting_;
  std::vector<Floats> margins_;  // a unit is on if their sum is above 0
  int n_waiting_ = 0;
  std::vector<Looks::Look> on_;
};

// Takes such steps with the stored weights.
class ThinnedSampler {
 public:
  ThinnedSampler(const Context& context, const Block& block, std::span<const float> hazards)
      : context_(context), block_(block), looks_(context, hazards), scratch_(context) {}

  // One step from `visible`, in place.
  void sample(Condition condition, Key key, States& visible);

 private:
  struct Scratch {
    ColumnIndex<> index;
    ThinnedSweep sweep;
  };

  const Context& context_;
  const Block& block_;
  Looks looks_;
  PerWorker<Scratch> scratch_;
  HiddenBits bits_;
  ShardRows rows_;
};

}  // namespace boltz
