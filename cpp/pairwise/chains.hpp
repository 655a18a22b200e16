// Markov chains of single-spin flips, under the energy -s'Js/2 - h's.
#pragma once

#include <cstdint>
#include <span>

#include "pairwise/couplings.hpp"
#include "pairwise/dynamics.hpp"
#include "pairwise/graph.hpp"

namespace boltz {

enum class Ending : int8_t { kOutOfSweeps, kFixedPoint, kTwoCycle };

struct Schedule {
  Dynamics dynamics = Dynamics::kGibbs;
  Order order = Order::kSequential;
  std::span<const double> temperatures;  // not empty; each gets an equal share of the sweeps
  int64_t n_sweeps = 0;
  double seconds = 0;  // if positive, the chains share this time, and n_sweeps is ignored
};

// Each array has one row per chain.
struct SpinChains {
  int64_t count = 0;
  int8_t* spins = nullptr;    // -1 or +1; advanced in place
  Ending* endings = nullptr;  // optional

  // The energy over the last n_records sweeps, the start being sweep 0.
  // A chain that ends early repeats its last value. Timed chains keep none.
  int64_t n_records = 0;
  double* energies = nullptr;
};

// One chain at a time, in float32, at a cost that follows the number of flips. `couplings` is
// symmetric, with a zero diagonal and at least one row.
void run_chains(const Context& context, const ScaledMatrix& couplings, std::span<const float> field,
                const Schedule& schedule, const SpinChains& chains, uint64_t seed);

// A group of chains at a time, as exactly as doubles allow. It has no descent, and keeps no record.
void run_chains_in_lanes(const Context& context, const SpinGraph& graph, const Schedule& schedule,
                         const SpinChains& chains, uint64_t seed);

}  // namespace boltz
