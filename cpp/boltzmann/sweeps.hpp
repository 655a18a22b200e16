// Gibbs sweeps of a fully connected model, along a path that starts at independent sites.
//
// At the point beta of that path, a state's log weight is beta times the model's, plus 1 - beta
// times the sum of the base fields of its active units.
#pragma once

#include "boltzmann/graph.hpp"
#include "core/random.hpp"

namespace boltz::boltzmann {

struct Path {
  const float* base_fields;
  std::span<const double> betas;  // one for each sweep
};

// Marks the sites that may change, in one row for all the chains or in a row for each.
struct FreeSites {
  const uint8_t* marks = nullptr;  // null frees all
  int64_t stride = 0;

  bool has(int64_t chain, int site) const { return !marks || marks[chain * stride + site]; }
};

// Advances the chains in place. If given, `log_ratios` gets each chain's log weight in annealed
// importance sampling, from the first beta to the last.
void sweep(const Context& context, const Graph& graph, Path path, FreeSites free, Key key,
           States& chains, double* log_ratios);

}  // namespace boltz::boltzmann
