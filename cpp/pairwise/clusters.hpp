// Moves that flip whole clusters of spins, in each replica of a group.
#pragma once

#include <span>
#include <vector>

#include "core/random.hpp"
#include "pairwise/graph.hpp"
#include "pairwise/masks.hpp"

namespace boltz {

class ClusterMoves {
 public:
  ClusterMoves(const SpinGraph& graph, std::span<const Edge> edges);

  // Swendsen and Wang's move. Each satisfied coupling binds its spins with probability
  // 1 - exp(-2|J| / T), and each cluster then takes its direction from the heat bath of its field.
  // It is exact on any couplings, and useful on those that are not frustrated.
  void flip_bound_clusters(std::span<Mask> masks, double temperature, Random& random, Key key);

  // Houdayer's move. The two replicas of a pair trade each connected set of the spins on which they
  // differ with probability 1/2. That keeps the sum of their energies, and so is always accepted.
  void trade_differences(std::span<Mask> masks, Key key);

 private:
  // Leaves in roots_ the lowest spin of each spin's cluster, under the bonds that hold `bit`.
  void find_clusters(Mask bit);

  std::span<const Edge> edges_;
  std::span<const double> field_;
  bool has_field_;
  std::vector<Mask> bonds_;  // for each edge
  std::vector<int64_t> bound_edges_;
  std::vector<int> roots_;
  std::vector<double> pulls_;  // of the field on each cluster
  std::vector<Mask> flips_;
};

}  // namespace boltz
