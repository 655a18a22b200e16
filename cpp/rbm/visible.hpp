// A block of visible units given the hidden layer, with the stored weights.
#pragma once

#include "rbm/tiles.hpp"

namespace boltz {

class VisibleConditional {
 public:
  VisibleConditional(const Context& context, const Block& block)
      : context_(context), block_(block), tiles_(cut_tiles(block)), scratch_(context) {}

  void sample(Condition condition, Key key, States& out);

  void add_means(Condition condition, DenseView means);

  // Adds log sum_v exp(input . v - own_energy(v)) to out[row].
  void add_log_normalizers(Condition condition, double* out);

 private:
  struct Scratch {
    RoundedRows rounded;
    Tile tile;
    Dense inputs;
  };

  void sample_screened(const auto& units, Condition condition, int n_shards, Key key);

  int n_tiles() const { return int(tiles_.size()) - 1; }

  // Calls visit(unit type, place, inputs, random stream) over all the sites of all rows.
  // The runs of one shard and row come in order, on one thread.
  template <class Visit>
  void for_each_run(Condition condition, int n_shards, Key key, Visit visit);
  template <class Visit>
  void by_tiles(Condition condition, int n_shards, Key key, bool rounds, Visit visit);
  template <class Visit>
  void by_groups(Condition condition, Key key, Visit visit);

  const Context& context_;
  const Block& block_;
  std::vector<int> tiles_;
  float quantum_ = 0;  // found on first use: the weights must not change while this lives
  PerWorker<Scratch> scratch_;
  HiddenLists lists_;
  ShardRows rows_;
};

// One for each block of the network.
inline std::vector<VisibleConditional> conditionals_of(const Context& context, const Network& net) {
  std::vector<VisibleConditional> conditionals;
  for (const Block& block : net.blocks) conditionals.emplace_back(context, block);
  return conditionals;
}

}  // namespace boltz
