// What a block of visible units is sampled from, and where its samples go.
#pragma once

#include "rbm/batch.hpp"

namespace boltz {

// The hidden states that a block is conditioned on.
struct Condition {
  const Hidden& hidden;
  std::span<const float> betas = {};  // inverse temperatures; empty when all are 1
  const States* groups = nullptr;     // restricts each row to the groups that it has here
  // In training, what the drift adds in each row to the input of a unit whose share of it is 1.
  const float* drift = nullptr;

  float beta(int r) const { return betas.empty() ? 1 : betas[r]; }

  // A unit's whole input in row r, given h'w. At beta = 0 only its base bias is left.
  float input(const Block& block, int unit, int r, float product) const {
    float total = product + block.bias[unit];
    if (drift) total += drift[r] * block.drift_shares[unit];
    if (betas.empty()) return total;
    return betas[r] * total + (1 - betas[r]) * block.base(unit);
  }

  // The same for the units of a group, given product(unit). They are written to `scratch`.
  template <class Product>
  Inputs inputs(const Block& block, Range group, int r, Product product, Dense& scratch) const {
    scratch.resize(1, padded(group.size()));
    for (int i = group.begin; i < group.end; ++i)
      scratch.data[i - group.begin] = input(block, i, r, product(i));
    std::fill(scratch.data + group.size(), scratch[1], kNever);
    return {group, scratch.data};
  }
};

// A block is cut into shards of units, which threads share out. A few for each even out their work.
// There are more if each would have to sort too many entries for its cache.
inline int count_shards(const Context& context, int n_pieces, double n_sorted = 0) {
  if (n_pieces >= 4 * context.n_threads) n_pieces /= 2;  // a shard of one piece is mostly overhead
  return int(std::min<double>(n_pieces, std::max(4. * context.n_threads, n_sorted / 50'000)));
}

struct Place {
  int shard, row;
};

// Lists of entries by shard and row, which threads fill by shard and then join by row.
class ShardRows {
 public:
  void reset(int n_shards, int n_rows) {
    n_shards_ = n_shards;
    n_rows_ = n_rows;
    lists_.resize(size_t(n_shards) * n_rows);
  }

  Row& operator[](Place place) { return lists_[size_t(place.shard) * n_rows_ + place.row]; }

  void join(const Context& context, const Block& block, States& out) {
    out.fill(context, block, n_rows_, 60 * n_shards_, [&](int r) {
      out.rows[r].clear();
      for (int shard = 0; shard < n_shards_; ++shard) {
        Row& list = (*this)[{shard, r}];
        out.rows[r].insert(out.rows[r].end(), list.begin(), list.end());
        list.clear();
      }
    });
  }

 private:
  int n_shards_ = 0, n_rows_ = 0;
  std::vector<Row> lists_;
};

}  // namespace boltz
