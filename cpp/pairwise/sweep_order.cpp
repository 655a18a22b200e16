#include "pairwise/sweep_order.hpp"

#include <algorithm>
#include <numeric>

namespace boltz {
namespace {

// Reorders `items` by key(item), which is from 0 to n, and keeps the order of equals.
void sort_by_small_key(std::vector<int>& items, auto&& key) {
  std::vector<int> starts(items.size() + 2), sorted(items.size());
  for (int item : items) ++starts[key(item) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (int item : items) sorted[starts[key(item)]++] = item;
  items = std::move(sorted);
}

}  // namespace

SweepOrder::SweepOrder(const SpinGraph& graph) : spins(graph.size()), depths(graph.size()) {
  for (int i = 0; i < graph.size(); ++i) {
    int deepest = 0;  // higher neighbours still have 0
    for (const auto& link : graph.links_of(i)) deepest = std::max(deepest, depths[link.neighbour]);
    depths[i] = deepest + 1;
  }
  std::iota(spins.begin(), spins.end(), 0);
  sort_by_small_key(spins, [&](int i) { return std::min(spins.size(), graph.links_of(i).size()); });
  sort_by_small_key(spins, [&](int i) { return depths[i]; });
}

}  // namespace boltz
