// Mini-batch training on a list of rows.
#pragma once

#include "rbm/training/learner.hpp"
#include "rbm/training/pool.hpp"

namespace boltz {

// The objective is discriminative * log p(y | x) + generative * log p(x, y).
struct StepSettings {
  StepRule rule;
  float variance_rate = 0;
  float radius = INFINITY;   // of the trust region, if the optimizer has one
  float pool_share = 0;      // of the chains, which restart from the pool at every step
  float restart_chance = 0;  // at each step, that one of the others restarts from a row
  float discriminative = 0, generative = 1;
  int batch_size = 100;
  int full_step_rows = 1;  // a batch of fewer rows takes that share of a step
  int n_sweeps = 1;
  bool persistent = true;  // otherwise chains start from each batch
  int n_temperatures = 1;  // above 1, persistent chains are tempered
  Hazards hazards;
  uint64_t seed = 0, first_step = 0;
};

// A group that a row lacks takes no part in its energy or gradient, so such a row always has a
// chain that starts from it, and lacks the same. A missing label is summed over.
struct TrainingRows {
  const Matrix& X;
  std::span<const int64_t> order;    // the rows to visit
  const int32_t* classes = nullptr;  // of each row of X, or kNoClass
  const float* weights = nullptr;    // of each row of X, with a mean of 1; null when all are 1
  const Matrix* probes = nullptr;    // the rows that a trust region measures
  Pool pool = {};
};

// Persistent chains, level after level of temperature. After CD, the last batch's chains.
struct ChainState {
  std::vector<Row> features, hidden;
};

// Both return what Learner::settle() does, and leave the parameters whole when interrupted.
float train(const Context& context, Network net, const Optimizer& optimizer,
            const StepSettings& settings, TrainingRows rows, ChainState& chains);

// The delta rule of the wake-sleep algorithm, for a directed layer and pairs of rows (v, h). It
// raises log p(h | v) when `upward`, and log p(v | h) otherwise.
float train_directed(const Context& context, Network net, const Optimizer& optimizer,
                     const StepSettings& settings, const Matrix& V, const Matrix& H, bool upward);

}  // namespace boltz
