// A block of states that visit the rows of their active units together, which keeps those in cache.
//
// The list of each state is cut into bands, and all the states pass through one band before the
// next. The rows of a band of Potts sites fit in the first cache.
#pragma once

#include <numeric>

#include "boltzmann/sites.hpp"
#include "core/dense.hpp"

namespace boltz::boltzmann {

class Block {
 public:
  static constexpr int64_t kMostStates = 256;

  std::vector<int> selected;  // the states that take part in a visit; at first, all

  Block(Sites sites, std::span<const Active> states)
      : selected(states.size()),
        lengths_(states.size()),
        row_bytes_(sites.width() * sizeof(float)),
        band_bytes_(int64_t(kBand) * sites.n_states * row_bytes_) {
    std::iota(selected.begin(), selected.end(), 0);
    for (const int r : selected) assign(r, states[r]);
  }

  void assign(int r, const Active& active) {
    lengths_[r] = int(active.size());
    const size_t n_offsets = ceil_div(lengths_[r], kBand) * lengths_.size() * kBand;
    if (offsets_.size() < n_offsets) offsets_.resize(n_offsets);
    uint32_t* band = offsets_.data() + r * kBand;
    const uint32_t row_bytes = row_bytes_;
    size_t first = 0;
    for (; first + kBand <= active.size(); first += kBand, band += lengths_.size() * kBand) {
      const int32_t* __restrict units = active.data() + first;
      for (int k = 0; k < kBand; ++k) band[k] = units[k] * row_bytes;
    }
    for (; first < active.size(); ++first) *band++ = active[first] * row_bytes;
  }

  void replace(int r, unsigned position, int unit) {
    offsets_[(position / kBand * lengths_.size() + r) * kBand + position % kBand] =
        unit * row_bytes_;
  }

  // Row m of `sums` gains the slab's rows for the active units of state selected[m].
  void gather(DenseView slab, DenseView sums) const;

  // The slab's rows for the active units of state selected[m] each gain row m of `terms`.
  void scatter(DenseView terms, DenseView slab) const;

 private:
  static constexpr int kBand = 16;

  void for_each_band(DenseView slab, DenseView own, auto visit) const;

  std::vector<int> lengths_;
  std::vector<uint32_t> offsets_;  // of the rows in a slab, in bytes: by band, state and position
  uint32_t row_bytes_;
  int64_t band_bytes_;
};

// Cuts states into blocks, in order.
std::vector<Block> blocks_of(const States& states);

}  // namespace boltz::boltzmann
