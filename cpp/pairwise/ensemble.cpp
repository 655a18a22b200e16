#include "pairwise/ensemble.hpp"

namespace boltz {

Ensemble::Ensemble(const SpinGraph& graph, std::span<const double> temperatures, int n_chains,
                   const int8_t* spins, const int8_t* reference, Order order, uint64_t seed)
    : graph_(graph),
      make_lanes_(lanes_for(graph, order)),
      edges_(graph.edges()),
      is_symmetric_(!graph.has_field()),
      reference_(reference_masks({reference, size_t(size())})),
      temperatures_(temperatures.begin(), temperatures.end()),
      n_chains_(n_chains),
      n_blocks_(ceil_div(n_chains, kGroupSize)),
      key_(seed) {
  for (int rung = 0; rung < n_rungs(); ++rung) {
    for (int block = 0; block < n_blocks_; ++block) {
      groups_.push_back({Random(key_(0)(groups_.size())), std::vector<Mask>(size())});
      const int64_t first = int64_t(rung) * n_chains + block * kGroupSize;
      Group& group = groups_.back();
      pack(spins + first * size(), n_chains_of(block), group.masks);
      group.energies = excess_energies_of(edges_, graph_.field, group.masks, reference_);
    }
  }
}

void Ensemble::run(const Context& context, const Moves& moves, int64_t n_records, int64_t every,
                   double* records) {
  for (Group& group : groups_) group.ever_same = group.ever_opposite = std::vector<Mask>(size());
  PerWorker<Workspace> spaces(context);
  const double passes = moves.sweeps.size() + 1 + (moves.clusters_below > 0 ? 10 : 0);
  const double work = groups_.size() * passes * sweep_work(graph_);
  const int64_t per_rung = n_chains_ * n_records;

  for (int64_t k = 1; k <= n_records * every; ++k, ++step_) {
    const bool is_recorded = k % every == 0;
    const Key key = key_(1)(step_);
    for (int block = 0; moves.exchange && block < n_blocks_; ++block) {
      exchange(block, key(1)(block));
    }
    parallel_for(context, groups_.size(), work, [&](int64_t g, int worker) {
      const int rung = int(g / n_blocks_), block = int(g % n_blocks_);
      if (!spaces[worker].lanes) spaces[worker].lanes = make_lanes_();
      Group& group = groups_[g];
      move(group, temperatures_[rung], moves, spaces[worker], key(0)(g));
      if (is_recorded || moves.exchange) {
        group.energies = excess_energies_of(edges_, graph_.field, group.masks, reference_);
      }
      if (!is_recorded) return;
      double* record = records + rung * per_rung + block * kGroupSize * n_records + k / every - 1;
      observe(group, n_chains_of(block), record, n_records, n_rungs() * per_rung);
    });
    context.poll(double(k) / (n_records * every));
  }
}

void Ensemble::move(Group& group, double temperature, const Moves& moves, Workspace& space,
                    Key key) const {
  space.lanes->load(group.masks);
  for (Dynamics dynamics : moves.sweeps) {
    space.lanes->sweep(dynamics, temperature, group.random);
  }
  space.lanes->store(group.masks);
  const auto clusters = [&]() -> ClusterMoves& {
    return space.clusters ? *space.clusters : space.clusters.emplace(graph_, edges_);
  };
  if (temperature < moves.clusters_below) {
    clusters().flip_bound_clusters(group.masks, temperature, group.random, key(0));
  }
  if (temperature < moves.trades_below && step_ % moves.trade_every == 0) {
    clusters().trade_differences(group.masks, key(1));
  }
}

void Ensemble::observe(Group& group, int n_replicas, double* record, int64_t chain_stride,
                       int64_t observable_stride) const {
  const int n = size();
  const Mask* masks = group.masks.data();
  const auto up = count_by_replica(n, [&](int i) { return masks[i]; });
  const auto apart = count_by_replica(n, [&](int i) { return masks[i] ^ std::rotl(masks[i], 16); });
  const auto opposite = count_by_replica(n, [&](int i) { return masks[i] ^ reference_[i]; });
  const auto in_field =
      is_symmetric_ ? GroupEnergies{} : energies_of({}, graph_.field, group.masks);
  Mask mirrored = 0;
  for (int replica = 0; replica < n_replicas; ++replica, record += chain_stride) {
    record[kExcessEnergy * observable_stride] = group.energies[replica];
    record[kMagnetization * observable_stride] = 2.0 * up[replica] - n;
    record[kPairOverlap * observable_stride] = n - 2.0 * apart[replica];
    record[kReferenceOverlap * observable_stride] = n - 2.0 * opposite[replica];
    record[kFieldOverlap * observable_stride] = -in_field[replica];
    if (is_symmetric_ && opposite[replica] > n / 2) mirrored |= bit_of(replica);
  }
  for (int i = 0; i < n; ++i) {
    const Mask differs = masks[i] ^ reference_[i] ^ mirrored;
    group.ever_opposite[i] |= differs;
    group.ever_same[i] |= ~differs;
  }
}

// Even and odd gaps in strict turn let a replica keep its direction along the ladder, where random
// ones would make it diffuse.
void Ensemble::exchange(int block, Key key) {
  for (int rung = step_ % 2; rung + 1 < n_rungs(); rung += 2) {
    Group &a = group(rung, block), &b = group(rung + 1, block);
    const double gap = 1 / temperatures_[rung] - 1 / temperatures_[rung + 1];
    Mask accepted = 0;
    for (int replica = 0; replica < kGroupSize; ++replica) {
      const double odds = std::exp(gap * (a.energies[replica] - b.energies[replica]));
      if (key.uniform(int64_t(rung) * kGroupSize + replica) < odds) accepted |= bit_of(replica);
    }
    for (int i = 0, n = size(); i < n; ++i) {
      const Mask change = (a.masks[i] ^ b.masks[i]) & accepted;
      a.masks[i] ^= change;
      b.masks[i] ^= change;
    }
  }
}

int Ensemble::n_stuck(int rung) const {
  std::vector<uint8_t> never(size());  // bit 0: opposite in some chain; bit 1: the same
  for (int block = 0; block < n_blocks_; ++block) {
    const Group& group = groups_[int64_t(rung) * n_blocks_ + block];
    const Mask used = ((1 << n_chains_of(block) / 2) - 1) * 0x10001u;
    for (size_t i = 0; i < group.ever_same.size(); ++i) {
      never[i] |= bool(used & ~group.ever_opposite[i]) | bool(used & ~group.ever_same[i]) << 1;
    }
  }
  return int(std::ranges::count(never, 3));
}

void Ensemble::write(int rung, int8_t* spins) const {
  for (int chain = 0; chain < n_chains_; ++chain, spins += size()) {
    const Group& group = groups_[int64_t(rung) * n_blocks_ + chain / kGroupSize];
    unpack(group.masks, chain % kGroupSize, spins);
  }
}

}  // namespace boltz
