// The rules of single-spin flips.
#pragma once

namespace boltz {

// The probability of a flip that changes the energy by d, at temperature T.
enum class Dynamics {
  kGibbs,       // 1 / (1 + exp(d / T))
  kMetropolis,  // min(1, exp(-d / T))
  kDescent,     // 1 if d < 0, else 0; the chain ends at a fixed point or a two-cycle
};

// Which spins one sweep visits: each in turn, n drawn with replacement, or all at once.
enum class Order { kSequential, kRandom, kSynchronous };

}  // namespace boltz
