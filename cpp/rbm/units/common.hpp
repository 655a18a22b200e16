// What unit types are written in. A type describes p(v | input), proportional to
// exp(input . v - own_energy(v)), over sites: single units, or groups that switch together.
#pragma once

#include "core/dense.hpp"
#include "rbm/units/hidden.hpp"

namespace boltz {

// An input at which a unit is never on. Padding holds it.
inline constexpr float kNever = -1e30f;

struct Range {
  int begin, end;
  int size() const { return end - begin; }
};

// The inputs to a run of whole sites, followed by kNever up to a whole vector. to_means()
// and log_normalizer() may overwrite them.
struct Inputs : Range {
  float* values;
};

// One row's hidden input, from which the effect of changing a site follows.
struct Blanket {
  DenseView weights;
  const float* bias;
  const float* hidden_input;
  int width;

  // log sum_h exp(h . input), after adding change(j) to the input.
  template <class Change>
  double log_hidden_sum(Change change) const {
    return hidden_units::log_normalizer(width,
                                        [&](int j) { return load(hidden_input + j) + change(j); });
  }

  double unchanged = log_hidden_sum(from_zero);
};

// What a type does unless it says otherwise.
struct UnitDefaults {
  static constexpr bool kGrouped = false;     // its sites are groups, and an empty one is missing
  static constexpr bool kDense = false;       // every unit has an entry in a row, even a zero
  static constexpr bool kThinnable = false;   // the thinned sampler can move it
  static constexpr bool kScreenable = false;  // it has sample_screened()

  Range site(int unit) const { return {unit, unit + 1}; }

  bool lacks_groups(const Row&) const { return false; }

  // Turns a row of the data into the engine's values, in place.
  void prepare(Row&, int) const {}

  float to_data(Entry unit) const { return unit.value; }

  double own_energy(const Row&) const { return 0; }

  // What a step of 1 in the engine's value is in the data's own units.
  float unit_length(int) const { return 1; }

  // Trains a unit's variance, and returns the factor by which its weights and bias must follow.
  // `slope` is the likelihood's as those scale up, and `square_gap` is the mean of the unit's
  // square in the data less that in the chains.
  float step_variance(int /*unit*/, float /*rate*/, float /*slope*/, float /*square_gap*/) const {
    return 1;
  }
};

}  // namespace boltz
