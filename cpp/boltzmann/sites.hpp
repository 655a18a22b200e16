// The sites of a fully connected model, and their states.
//
// A binary site has one unit, which is on or off. A Potts site has a unit for each of its states,
// of which exactly one is on. Units are grouped in tiles: one Potts site, or 32 binary ones.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/matrix.hpp"
#include "core/simd.hpp"

namespace boltz::boltzmann {

// The units that are on, in ascending order.
using Active = std::vector<int32_t>;

struct Sites {
  static constexpr int kBinaryTile = 32;

  int count;
  int n_states;  // 0 for binary sites

  bool operator==(const Sites&) const = default;

  bool are_binary() const { return n_states == 0; }
  int n_units() const { return are_binary() ? count : count * n_states; }
  int tile_size() const { return are_binary() ? kBinaryTile : n_states; }
  int n_tiles() const { return ceil_div(n_units(), tile_size()); }
  int width() const { return ceil_div(tile_size(), kLanes) * kLanes; }  // of a tile, padded
  int first_unit(int tile) const { return tile * tile_size(); }
  int size_of(int tile) const { return std::min(tile_size(), n_units() - first_unit(tile)); }
};

// Rows of data, or chains.
struct States {
  Sites sites;
  std::vector<Active> rows;

  // The rows of X, whose columns are the first sites. A binary site is on where its value is
  // positive, and a Potts site's value is its state. Throws if it has no such state.
  States(Sites sites, const Matrix& X);

  // A copy of some rows of another set.
  States(const States& all, std::span<const int64_t> numbers);

  int64_t size() const { return rows.size(); }
  double mean_active() const;

  // The weighted count of the rows in which each unit is on.
  std::vector<double> counts(const double* weights) const;

  // Writes the value of each site, row after row.
  void write(int16_t* codes) const;
};

// For binary sites, a word for each tile and state, with a bit for each unit that is on. For Potts
// sites, nothing.
std::vector<uint32_t> tile_bits(Sites sites, std::span<const Active> states);

}  // namespace boltz::boltzmann
