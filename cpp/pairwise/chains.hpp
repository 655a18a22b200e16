// Markov chains of single-spin flips, under the energy -s'Js/2 - h's.
#pragma once

#include <cstdint>
#include <span>

#include "pairwise/couplings.hpp"

namespace boltz {

// The probability of a flip that changes the energy by d, at temperature T.
enum class Dynamics {
  kGibbs,       // 1 / (1 + exp(d / T))
  kMetropolis,  // min(1, exp(-d / T))
  kDescent,     // 1 if d < 0, else 0; the chain ends at a fixed point or a two-cycle
};

// Which spins one sweep visits: each in turn, n drawn with replacement, or all at once.
enum class Order { kSequential, kRandom, kSynchronous };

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
  int8_t* spins = nullptr;        // -1 or +1; advanced in place
  std::span<const float> fields;  // or one row for all chains
  Ending* endings = nullptr;      // optional

  // The energy and the sum of the spins over the last n_records sweeps, the start being sweep 0.
  // A chain that ends early repeats its last values. Timed chains keep none.
  int64_t n_records = 0;
  double* energies = nullptr;
  double* magnetizations = nullptr;
};

// `couplings` is symmetric, with a zero diagonal and at least one row.
void run_chains(const Context& context, const ScaledMatrix& couplings, const Schedule& schedule,
                const SpinChains& chains, uint64_t seed);

}  // namespace boltz
