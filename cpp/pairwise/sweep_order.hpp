// An order of visits that does just what the spins' own order does, and suits the processor better.
#pragma once

#include <vector>

#include "pairwise/graph.hpp"

namespace boltz {

// Each spin comes after its lower neighbours and before its higher ones. Spins of one depth wait
// for none of each other, and are sorted by their number of links, so few loop exits surprise.
struct SweepOrder {
  explicit SweepOrder(const SpinGraph& graph);

  std::vector<int> spins;   // by rising depth
  std::vector<int> depths;  // of each spin: one more than that of its deepest lower neighbour
};

}  // namespace boltz
