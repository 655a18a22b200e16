// A sampler of Bernoulli units whose cost follows the units that are on.
//
// Unit i has a fixed rate q = 1 - exp(-hazard[i]). With input a, a unit that is off is looked at
// with probability q and then turns on with probability min(1, e^a / q); one that is on turns off
// with probability min(1, q e^-a). The two flows are min(q, e^a) and min(1, q e^-a), in the ratio
// e^a, so p(v | h) is exactly invariant. Only units that are on or looked at need their input.
#pragma once

#include "rbm/column_index.hpp"
#include "rbm/hidden_bits.hpp"
#include "rbm/visible.hpp"

namespace boltz {

class ThinnedSampler {
 public:
  ThinnedSampler(const Context& context, const Block& block, std::span<const float> hazards);

  // One step from `visible`, which must be binary, in place.
  void sample(Condition condition, Key key, States& visible);

 private:
  struct Scratch {
    ColumnIndex index;
    std::vector<int> last_unit;           // of each chain, to skip a second look at it
    std::vector<std::pair<int, int>> on;  // (chain, unit)
  };
  class Exponentials;

  Range strip_range(int strip, int n_strips) const;
  void add_looks(Range range, int n_chains, Exponentials& draws, ColumnIndex& index) const;

  const Context& context_;
  const Block& block_;
  std::vector<double> cumulative_;  // of the hazards, from 0
  std::vector<float> log_rates_, drift_;
  PerWorker<Scratch> scratch_;
  HiddenBits bits_;
  StripRows strips_;
};

}  // namespace boltz
