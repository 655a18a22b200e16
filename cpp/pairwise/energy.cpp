#include "pairwise/energy.hpp"

namespace boltz {
namespace {

// A sum for each replica.
template <int kUnset>
class ReplicaSums {
 public:
  // Adds `term` for the replicas in the mask, and kUnset times it for the others.
  void add(Mask replicas, double term) {
    for (int part = 0; part < 4; ++part) {
      const Mask bits = replicas >> (part / 2 * 16 + part % 2 * kDoubleLanes);
      parts_[part] += kFactors[bits % kFactors.size()] * term;
    }
  }

  GroupEnergies totals() const {
    GroupEnergies totals;
    for (int replica = 0; replica < kGroupSize; ++replica) {
      const int pair = replica / 2;
      totals[replica] = parts_[replica % 2 * 2 + pair / kDoubleLanes][pair % kDoubleLanes];
    }
    return totals;
  }

 private:
  static inline const auto kFactors = [] {
    std::array<Doubles, 1 << kDoubleLanes> table{};
    for (size_t bits = 0; bits < table.size(); ++bits) {
      for (int lane = 0; lane < kDoubleLanes; ++lane)
        table[bits][lane] = bits >> lane & 1 ? 1 : kUnset;
    }
    return table;
  }();

  Doubles parts_[4]{};
};

}  // namespace

GroupEnergies energies_of(std::span<const Edge> edges, std::span<const double> field,
                          std::span<const Mask> masks) {
  ReplicaSums<-1> sums;
  for (auto [i, j, coupling] : edges) sums.add(masks[i] ^ masks[j], coupling);
  for (size_t i = 0; i < field.size(); ++i) sums.add(~masks[i], field[i]);
  return sums.totals();
}

GroupEnergies excess_energies_of(std::span<const Edge> edges, std::span<const double> field,
                                 std::span<const Mask> masks, std::span<const Mask> reference) {
  ReplicaSums<0> sums;
  for (auto [i, j, coupling] : edges) {
    const Mask opposed = reference[i] ^ reference[j];
    sums.add(masks[i] ^ masks[j] ^ opposed, coupling * (2 - 4 * int(opposed & 1)));
  }
  for (size_t i = 0; i < field.size(); ++i) {
    if (field[i] != 0)
      sums.add(masks[i] ^ reference[i], field[i] * (4 * int(reference[i] & 1) - 2));
  }
  return sums.totals();
}

std::vector<Mask> reference_masks(std::span<const int8_t> spins) {
  std::vector<Mask> masks;
  for (int8_t spin : spins) masks.push_back(spin > 0 ? kWholeGroup : 0);
  return masks;
}

void write_energies(const Context& context, const SpinGraph& graph, const int8_t* spins,
                    int64_t count, std::span<const int8_t> reference, double* energies) {
  const std::vector<Mask> base = reference_masks(reference);
  const std::vector<Edge> edges = graph.edges();
  const int64_t n_groups = ceil_div<int64_t>(count, kGroupSize);
  const double work = 10.0 * graph.size() + 4.0 * edges.size();
  const int64_t per_poll = context.n_threads * (1 + int64_t(1e8 / (work + 100)));
  for (int64_t done = 0; done < n_groups; done += per_poll) {
    const int64_t n_tasks = std::min(per_poll, n_groups - done);
    parallel_for(context, n_tasks, n_tasks * work, [&](int64_t task, int) {
      const int64_t first = (done + task) * kGroupSize;
      const int n_replicas = int(std::min<int64_t>(kGroupSize, count - first));
      std::vector<Mask> masks(graph.size());
      pack(spins + first * graph.size(), n_replicas, masks);
      const GroupEnergies found = base.empty()
                                      ? energies_of(edges, graph.field, masks)
                                      : excess_energies_of(edges, graph.field, masks, base);
      std::copy_n(found.begin(), n_replicas, energies + first);
    });
    context.poll();
  }
}

}  // namespace boltz
