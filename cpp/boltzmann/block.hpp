// A block of states that visit the rows of their active units together, which keeps those in cache.
//
// Each state has a list of the rows' offsets in a slab. The lists are cut into bands, and all the
// states pass through one band before the next.
#pragma once

#include "boltzmann/sites.hpp"
#include "core/dense.hpp"

namespace boltz::boltzmann {

class Block {
 public:
  static constexpr int64_t kMostStates = 256;

  std::vector<int> selected;  // the states that take part in a visit; at first, all

  Block(Sites sites, std::span<const Active> states);

  void assign(int r, const Active& active);

  // A list is also a queue. It has room for as many pushes as there are Potts sites, once cleared.
  void clear(int r) { lists_[r] = {r * capacity_, r * capacity_}; }
  void pop_if(bool condition, int r) { lists_[r].begin += condition; }
  void push_if(bool condition, int r, int unit) {
    offsets_[lists_[r].end] = unit * row_bytes_;
    pad(lists_[r].end += condition);
  }

  // Row m of `sums` is `start` plus the slab's rows for the list of state selected[m].
  void gather(DenseView slab, const float* start, DenseView sums) const;

  // The slab's rows for the list of state selected[m] each gain row m of `terms`.
  void scatter(DenseView terms, DenseView slab) const;

 private:
  static constexpr int kStep = 4;  // rows that are added at a time

  struct List {
    int64_t begin, end;
  };

  // The slab's last row is zero, so a sum may run on to a whole step.
  void pad(int64_t end) { std::fill_n(&offsets_[end], kStep, uint32_t(last_row_)); }
  void reserve(int64_t length);
  void for_each_band(DenseView slab, int band, auto visit) const;

  std::vector<List> lists_;
  std::vector<uint32_t> offsets_;  // in bytes
  int64_t capacity_ = 0, row_bytes_, last_row_, site_bytes_;
};

// Cuts states into blocks, in order.
std::vector<Block> blocks_of(const States& states);

}  // namespace boltz::boltzmann
