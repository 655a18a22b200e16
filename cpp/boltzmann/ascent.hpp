// Gradient ascent on a fully connected model, by Adam (Kingma and Ba).
//
// Each state x gives each unit v a signal. The gradient of v's field is the sum of its signals,
// and that of a coupling is the sum of (x_u - centre_u) signal_v, averaged with u and v swapped.
//
//   likelihood          rows of data send x - centre, and chains send -(p - centre)
//   pseudo-likelihood   rows of data send both, which is x - p
//
// p holds each unit's probability given the other sites. It has the mean of the unit itself, and
// far less noise if that is seldom on. A step of the couplings leaves the inputs at the centre as
// they were.
#pragma once

#include "boltzmann/graph.hpp"

namespace boltz::boltzmann {

// How much of each signal a set of states sends, as a mean over them.
struct SignalShares {
  float observed, predicted;
};

// A value for each parameter, in a square for each pair of tiles (i, j) with j <= i, row by row,
// and then one for each field.
inline int64_t packed_size(Sites sites) {
  const int64_t n = sites.n_tiles(), size = sites.tile_size();
  return n * (n + 1) / 2 * size * size + sites.n_units();
}

// Running figures of the gradient, packed, in the caller's arrays.
struct GradientRecord {
  float *mean, *square, *total;
};

struct StepSizes {
  int64_t number;  // from 1
  float rate, field_rate, decay;
};

class Ascent {
 public:
  Ascent(Graph& graph, const float* centre, GradientRecord record);

  void add(const Context& context, const States& states, SignalShares shares);

  // Adds a gradient as it is. `pairs` is a square matrix about the centre, or null.
  void add(const float* pairs, const float* fields);

  // Follows the gradient that has been added, and clears it.
  void step(const Context& context, StepSizes sizes);

  Sites sites() const { return graph_.sites; }

 private:
  void step_couplings(int i, int j, StepSizes sizes, float* square);
  void add_centre_inputs(int tile, float sign, const float* start, float* out) const;

  Graph& graph_;
  GradientRecord record_;
  std::vector<float> centre_;
  UnitValues tile_centre_;
  UnitValues centred_fields_;  // the inputs at the centre
  PairValues pair_sums_;       // of x_u signal_v
  Dense signal_sums_, field_gradient_;
};

}  // namespace boltz::boltzmann
