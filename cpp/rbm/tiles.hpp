// A Gibbs sweep goes through a block in tiles: runs of whole sites whose weights stay in cache.
// Few hidden units are on, so a tile's inputs are a sum of a few rows of its transpose.
#pragma once

#include "rbm/condition.hpp"
#include "rbm/hidden_lists.hpp"
#include "rbm/rounded.hpp"

namespace boltz {

// Where each tile starts, and then the block's size. Each tile has a random stream of its own.
std::vector<int> cut_tiles(const Block& block);

// The inputs to one tile.
class Tile {
 public:
  // From the stored weights.
  void read(const Block& block, Range units);

  // From rounded ones, which needs binary hidden states.
  void read(const Block& block, Range units, const RoundedRows& rounded);

  // Calls visit(row, inputs) for each of these rows.
  template <class Visit>
  void for_each_row(Condition condition, const HiddenLists& lists, Range rows, Visit visit) {
    const int n_parts = ceil_div(rows.size(), 128);
    for (int k = 0; k < n_parts; ++k) {
      const auto [begin, end] = part_of(rows.size(), k, n_parts);
      const Range part{rows.begin + begin, rows.begin + end};
      compute(condition, lists, part);
      for (int r = part.begin; r < part.end; ++r) visit(r, Inputs{units_, inputs_[r - part.begin]});
    }
  }

 private:
  void read_biases(const Block& block, Range units);
  void compute(Condition condition, const HiddenLists& lists, Range rows);
  void add_exact(const Hidden& hidden, const HiddenLists& lists, Range rows);
  void add_rounded(const HiddenLists& lists, Range rows);

  Range units_{};
  int size_ = 0, width_ = 0;  // both padded
  enum { kBias, kDriftShare, kBaseBias };
  Dense biases_, inputs_;

  // The transposed weights, slice after slice of the units. Columns past the tile repeat its last.
  Dense exact_;
  ShortRows rounded_;
  float quantum_ = 0;  // of the latter, or 0 if it is not they that were read
  size_t run_ = 1;     // so many of them cannot overflow
  std::vector<Ints> totals_;
};

}  // namespace boltz
