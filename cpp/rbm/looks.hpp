// Where the thinned sampler looks. The looks at a unit in a chain are a Poisson process with the
// unit's hazard, so each pair gets one or more, independently, with probability 1 - exp(-hazard).
#pragma once

#include "core/parallel.hpp"
#include "rbm/units/common.hpp"

namespace boltz {

// The units are cut into strips of equal hazard, each with random streams of its own.
class Looks {
 public:
  Looks(const Context& context, std::span<const float> hazards);

  int n_strips() const { return int(totals_.size()); }
  Range units_of(Range strips) const { return {starts_[strips.begin], starts_[strips.end]}; }
  double per_chain() const;

  // The logarithm of that probability.
  float log_rate(int unit) const { return log_rates_[unit]; }

  void prefetch(int unit) const { __builtin_prefetch(&log_rates_[unit]); }

  // Draws the number of looks in a strip.
  size_t count(int strip, int n_chains, Key key) const;

  struct Look {
    int unit, chain;
  };

  // Places one of them, given 64 random bits. Each choice uses what the one before has left.
  Look place(Range strip_units, int n_chains, uint64_t bits) const {
    const auto choose = [&bits](uint64_t n) {
      const __uint128_t product = __uint128_t(bits) * n;
      bits = uint64_t(product);
      return int(product >> 64);
    };
    const int chain = choose(n_chains), unit = strip_units.begin + choose(strip_units.size());
    const Alias alias = aliases_[unit];
    const int stays = -int(uint32_t(bits >> 32) < alias.own_share);  // a branch would be a toss-up
    return {(unit & stays) | (alias.other & ~stays), chain};
  }

 private:
  // Walker's method: a unit that is drawn uniformly passes all but its own share to another.
  struct Alias {
    uint32_t own_share;  // of 2^32
    int32_t other;
  };

  void fill_strip(int strip, std::span<const float> hazards);

  std::vector<int> starts_;     // of the strips, and then the number of units
  std::vector<double> totals_;  // of each strip's hazards
  std::vector<Alias> aliases_;
  std::vector<float> log_rates_;
};

}  // namespace boltz
