// One visit to the weights. While a unit's row is in cache, it takes the last step's update, serves
// a visible sweep of the chains, and is added to the hidden inputs of the new rows and chains.
//
// It reads the weights rounded to 16 bits. Both halves of a sweep add the same integers, without
// error, so the chains sample the rounded model exactly.
//
// Each shard of units belongs to one thread for the pass. Values that fixed point cannot hold, such
// as Gaussian ones, get their hidden inputs from the stored weights afterwards: a sum of floats
// must keep its order, and their products are bound by arithmetic anyway.
#pragma once

#include <optional>

#include "rbm/chains.hpp"
#include "rbm/thinned.hpp"
#include "rbm/training/balance.hpp"
#include "rbm/training/learner.hpp"
#include "rbm/training/partial_inputs.hpp"

namespace boltz {

// Rows whose hidden input a pass computes.
struct Target {
  const Batch& batch;
  Dense& input;
  bool with_labels = false;
  bool is_exact = false;  // from the stored weights, whatever its values
};

class Pass {
 public:
  Pass(const Context& context, const Network& net, Learner& learner, const Hazards& hazards = {});

  // With `chains`, it also samples their visible layer and computes their input.
  void run(std::span<const Target> targets, Chains* chains = nullptr, Key key = Key(0));

  float next_quantum() const { return quantum_for(largest_weight_); }

 private:
  enum Kind { kStep, kLook, kAdd, kKinds };  // of an entry in a shard's index
  using Index = ColumnIndex<kKinds>;
  enum class Sweep { kNone, kGibbs, kThinned, kGroups };

  // A target's states in one block, and the number of its first row among all of the pass.
  struct Rows {
    const States& states;
    int first;
  };

  // What the pass does in one block.
  struct Visit {
    Sweep sweep = Sweep::kNone;
    std::optional<Condition> condition;
    bool by_tiles = false;          // else it visits only the sites that have entries
    std::vector<Rows> added, read;  // in fixed point; and only afterwards
    std::vector<float> drift;
    ShardRows samples;
    std::vector<int> tiles;
    std::optional<Looks> looks;
    Balance balances[4][2];  // by the sweep, and by whether there is a step to end
  };

  struct Shard {
    int block, number;
    Range units;
    Range pieces;  // its tiles or its strips
    Balance& balance;
  };

  struct Worker {
    bool has_started = false;
    Index index;
    RoundedRows rounded;
    PartialInputs inputs;
    Tile tile;
    RowCursors cursors;
    std::vector<std::span<const Entry>> lists;
    ThinnedSweep thinned;
    Learner::Scratch learning;
    Dense group;
  };

  // Returns an estimate of the cycles that the block's shards take.
  double plan(int b, std::span<const Target> targets);
  void cut_shards(int b, double n_sorted);

  void visit(const Shard& shard, Worker& worker);
  void visit_tiles(const auto& units, const Shard& shard, Worker& worker);
  void visit_units(const Shard& shard, Worker& worker);
  void visit_groups(const auto& units, const Shard& shard, Worker& worker);

  void finish_inputs(std::span<const Target> targets);

  const Context& context_;
  const Network& net_;
  Learner& learner_;
  float largest_weight_ = 0;
  std::vector<Visit> visits_;  // by block
  PerWorker<Worker> workers_;

  // Of the pass that is running. The chains are its first rows.
  Chains* chains_ = nullptr;
  Key key_{0};
  int n_rows_ = 0;
  float quantum_ = 1;
  HiddenBits bits_;
  HiddenLists lists_;
  std::vector<Shard> shards_;
};

}  // namespace boltz
