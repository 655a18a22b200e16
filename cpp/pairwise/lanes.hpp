// Sweeps of a group of replicas at once, one in each lane of a vector.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "core/random.hpp"
#include "pairwise/dynamics.hpp"
#include "pairwise/graph.hpp"
#include "pairwise/masks.hpp"

namespace boltz {

class Lanes {
 public:
  virtual ~Lanes() = default;
  virtual void load(std::span<const Mask> masks) = 0;
  virtual void store(std::span<Mask> masks) const = 0;

  // Gibbs or Metropolis. Each replica has random numbers of its own.
  virtual void sweep(Dynamics dynamics, double temperature, Random& random) = 0;
};

// Makes any number of Lanes, which share one layout of a graph. The graph must outlive them.
using LaneMaker = std::function<std::unique_ptr<Lanes>()>;

// For sequential sweeps where all terms are small multiples of one number. Otherwise it is empty.
LaneMaker byte_lanes(const SpinGraph& graph);

// For any terms. In random order, all replicas visit the same spins.
LaneMaker short_lanes(const SpinGraph& graph, Order order);

inline LaneMaker lanes_for(const SpinGraph& graph, Order order) {
  const LaneMaker bytes = order == Order::kSequential ? byte_lanes(graph) : nullptr;
  return bytes ? bytes : short_lanes(graph, order);
}

// Roughly the cycles of a sweep.
inline double sweep_work(const SpinGraph& graph) {
  return 25.0 * graph.size() + graph.links.size();
}

}  // namespace boltz
