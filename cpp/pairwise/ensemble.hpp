// Replicas on a ladder of temperatures, which live on between calls, and the moves that mix them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/parallel.hpp"
#include "pairwise/clusters.hpp"
#include "pairwise/energy.hpp"
#include "pairwise/lanes.hpp"

namespace boltz {

// What one step does, in this order. Each move keeps the Boltzmann distribution of every rung, and
// so does any mixture of them. Synchronous sweeps are the exception.
struct Moves {
  bool exchange = false;  // of replicas between neighbouring rungs, even and odd gaps in turn
  std::vector<Dynamics> sweeps;
  double clusters_below = 0;  // rungs colder than this make Swendsen and Wang's move
  double trades_below = 0;    // and those colder than this Houdayer's
  int trade_every = 1;        // steps
};

// What is measured on a replica. An overlap is the dot product of its spins with something else.
enum Observable {
  kExcessEnergy,
  kMagnetization,
  kPairOverlap,
  kReferenceOverlap,
  kFieldOverlap,
  kObservables
};

// Chain c has one replica on each rung. Chains 2k and 2k + 1 are a pair, and pairs are independent.
// Energies are counted from a reference state.
class Ensemble {
 public:
  // `spins` has shape (rungs, chains, spins), with an even number of chains. The graph must outlive
  // this object.
  Ensemble(const SpinGraph& graph, std::span<const double> temperatures, int n_chains,
           const int8_t* spins, const int8_t* reference, Order order, uint64_t seed);
  Ensemble(const Ensemble&) = delete;

  int size() const { return graph_.size(); }
  int n_rungs() const { return int(temperatures_.size()); }
  int n_chains() const { return n_chains_; }

  // Makes n_records * every steps. `records` has shape (kObservables, rungs, chains, n_records).
  void run(const Context& context, const Moves& moves, int64_t n_records, int64_t every,
           double* records);

  // How many spins of a rung were as in the reference through all the last run in one chain, and
  // opposite in another. Without a field, a replica counts as its mirror image if that is nearer.
  int n_stuck(int rung) const;

  // With shape (chains, spins).
  void write(int rung, int8_t* spins) const;

 private:
  struct alignas(128) Group {
    Random random;
    std::vector<Mask> masks;
    std::vector<Mask> ever_same, ever_opposite;  // as the reference
    GroupEnergies energies{};  // true between runs, and between steps that exchange
  };

  struct Workspace {
    std::unique_ptr<Lanes> lanes;
    std::optional<ClusterMoves> clusters;
  };

  Group& group(int rung, int block) { return groups_[int64_t(rung) * n_blocks_ + block]; }
  int n_chains_of(int block) const { return std::min(kGroupSize, n_chains_ - block * kGroupSize); }

  void move(Group& group, double temperature, const Moves& moves, Workspace& space, Key key) const;
  void observe(Group& group, int n_replicas, double* record, int64_t chain_stride,
               int64_t observable_stride) const;
  void exchange(int block, Key key);

  const SpinGraph& graph_;
  LaneMaker make_lanes_;
  std::vector<Edge> edges_;
  bool is_symmetric_;
  std::vector<Mask> reference_;
  std::vector<double> temperatures_;
  int n_chains_, n_blocks_;
  Key key_;
  int64_t step_ = 0;
  std::vector<Group> groups_;
};

}  // namespace boltz
