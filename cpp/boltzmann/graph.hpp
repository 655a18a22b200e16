// A fully connected model. The log weight of a state is the sum of the fields of its active units
// and of the couplings of their pairs.
#pragma once

#include "boltzmann/block.hpp"
#include "core/parallel.hpp"

namespace boltz::boltzmann {

// A value for each unit, as one padded row for each tile.
class UnitValues : public Dense {
 public:
  // No state in the padding of a Potts site is ever drawn, if its field is this.
  static constexpr float kImpossible = -1e30f;

  explicit UnitValues(Sites sites) { resize(sites.n_tiles(), sites.width()); }
  UnitValues(Sites sites, const float* values, float padding);
};

// A value for each pair of units. A tile's slab holds a short row for every unit of the model, so
// all that one tile needs lies together in cache. A last row is always zero.
class PairValues {
 public:
  explicit PairValues(Sites sites) : n_rows_(sites.n_units() + 1) {
    rows_.resize(sites.n_tiles() * n_rows_, sites.width());  // new memory is zero
  }
  DenseView operator[](int tile) const { return rows_.at(tile * n_rows_, 0); }

 private:
  int64_t n_rows_;
  Dense rows_;
};

struct Graph {
  Sites sites;
  PairValues couplings;
  UnitValues fields;

  // From a square matrix. Throws unless it is finite, symmetric, and zero within each site.
  Graph(Sites sites, const float* couplings, const float* fields);

  // A Potts model that gives the same inputs, and nothing else. The rows of the reference state's
  // units are zero in it, so sums may leave them out.
  Graph(const Context& context, const Graph& whole, const Active& reference);

  void write(float* couplings, float* fields) const;

  // What each unit of a tile would add to the log weight, given the other sites: one row of
  // `inputs` for each selected state.
  void tile_inputs(int tile, const Block& block, DenseView inputs) const {
    block.gather(couplings[tile], fields[tile], inputs);
  }

  double log_weight(const Active& active) const;

  // The root of the couplings' sum of squares, each pair counted once.
  double coupling_norm() const;

  // The cycles that the inputs of all the tiles take for one of these states.
  double work(const States& states) const {
    return (states.mean_active() + 20) * sites.n_tiles() * sites.width() / kLanes;
  }
};

void log_weights(const Context& context, const Graph& graph, const States& states, double* out);

// A row of n_units inputs for each state.
void unit_inputs(const Context& context, const Graph& graph, const States& states, float* out);

}  // namespace boltz::boltzmann
