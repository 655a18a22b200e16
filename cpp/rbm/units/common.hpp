// What unit types are written in. A type describes p(v | input), proportional to
// exp(input . v - own_energy(v)), over sites: single units, or groups that switch together.
#pragma once

#include "core/dense.hpp"
#include "core/random.hpp"

namespace boltz {

// An input at which a unit is never on. Padding holds it.
inline constexpr float kNever = -1e30f;

struct Range {
  int begin, end;
  int size() const { return end - begin; }
};

// The inputs to a run of whole sites, followed by kNever up to a whole vector. A run of
// independent units has at most 64; a group is a run by itself.
struct Inputs : Range {
  float* values;
};

// One row's hidden input, from which the effect of changing a site follows.
struct Blanket {
  Block weights;
  const float* bias;
  const float* hidden_input;
  int width;

  // log sum_h exp(h . input), after adding change(j) to the input.
  template <class Change>
  double log_hidden_sum(Change change) const {
    return sum_softplus(width, [&](int j) { return load(hidden_input + j) + change(j); });
  }

  double unchanged = log_hidden_sum(from_zero);
};

// Defaults for types whose units are independent given the hidden layer.
struct IndependentUnits {
  static constexpr bool kGrouped = false;

  Range site(int unit) const { return {unit, unit + 1}; }
  void prepare(Row&, int) const {}
  double own_energy(const Row&) const { return 0; }
  float unit_length(int) const { return 1; }
};

}  // namespace boltz
