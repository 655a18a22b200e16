#include "pairwise/clusters.hpp"

#include <numeric>

namespace boltz {

ClusterMoves::ClusterMoves(const SpinGraph& graph, std::span<const Edge> edges)
    : edges_(edges),
      field_(graph.field),
      has_field_(graph.has_field()),
      bonds_(edges.size()),
      bound_edges_(edges.size()),
      roots_(graph.size()),
      pulls_(graph.size()),
      flips_(graph.size()) {}

void ClusterMoves::find_clusters(Mask bit) {
  size_t n_bound = 0;
  for (size_t e = 0; e < edges_.size(); ++e) {
    bound_edges_[n_bound] = e;
    n_bound += (bonds_[e] & bit) != 0;
  }
  int* parents = roots_.data();
  std::iota(roots_.begin(), roots_.end(), 0);
  const auto root_of = [parents](int i) {
    int root = parents[parents[i]];  // most paths are this short, which spares a branch
    while (root != parents[root]) root = parents[root] = parents[parents[root]];
    return parents[i] = root;
  };
  for (size_t k = 0; k < n_bound; ++k) {
    const Edge& edge = edges_[bound_edges_[k]];
    const int a = root_of(edge.i), b = root_of(edge.j), lower = a < b ? a : b;
    parents[a] = parents[b] = lower;
  }
  for (int& parent : roots_) parent = parents[parent];  // each parent is lower, and so done
}

void ClusterMoves::flip_bound_clusters(std::span<Mask> masks, double temperature, Random& random,
                                       Key key) {
  const int n = int(masks.size());
  double strength = -1;
  uint32_t least = 0;  // a draw of at least this makes a bond
  for (size_t e = 0; e < edges_.size(); ++e) {
    const auto [i, j, coupling] = edges_[e];
    if (std::abs(coupling) != strength) {
      strength = std::abs(coupling);
      least = uint32_t(std::min(std::exp(-2 * strength / temperature) * 0x1p32, 0x1p32 - 1));
    }
    const Mask first = bit_mask(random.bits() >= least), second = bit_mask(random.bits() >= least);
    bonds_[e] = (masks[i] ^ masks[j] ^ (coupling > 0 ? kWholeGroup : 0)) & (first | second << 16);
  }

  if (!has_field_) {
    for (int i = 0; i < n; ++i) flips_[i] = Mask(key.bits(i));
  }
  for (int replica = 0; replica < kGroupSize; ++replica) {
    const Mask bit = bit_of(replica);
    find_clusters(bit);
    if (has_field_) {
      std::ranges::fill(pulls_, 0);
      for (int i = 0; i < n; ++i) pulls_[roots_[i]] += masks[i] & bit ? field_[i] : -field_[i];
      const Key draws = key(replica);
      for (int i = 0; i < n; ++i) {
        if (roots_[i] != i) continue;
        flips_[i] = draws.uniform(i) * (1 + std::exp(2 * pulls_[i] / temperature)) < 1 ? bit : 0;
      }
    }
    for (int i = 0; i < n; ++i) masks[i] ^= flips_[roots_[i]] & bit;
  }
}

void ClusterMoves::trade_differences(std::span<Mask> masks, Key key) {
  const int n = int(masks.size());
  const auto differing = [&](int i) { return (masks[i] ^ masks[i] >> 16) & kFirstOfPairs; };
  for (size_t e = 0; e < edges_.size(); ++e) {
    bonds_[e] = differing(edges_[e].i) & differing(edges_[e].j);
  }
  for (int i = 0; i < n; ++i) flips_[i] = Mask(key.bits(i)) & differing(i);
  for (int pair = 0; pair < kLanes; ++pair) {
    const Mask bit = bit_of(2 * pair);
    find_clusters(bit);
    for (int i = 0; i < n; ++i) masks[i] ^= (flips_[roots_[i]] & bit) * 0x10001;
  }
}

}  // namespace boltz
