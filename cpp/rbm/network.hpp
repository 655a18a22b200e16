// An RBM, as views of arrays that the caller owns:
//   -E(v, h) = c'h + the sum over the visible blocks of v'Wh + b'v - own_energy(v).
#pragma once

#include "rbm/units/units.hpp"

namespace boltz {

// Centring moves every row of weights along one shared direction. Training keeps that movement
// here and leaves the rows alone: with its share s of the drift, a unit's true weights are its
// stored ones plus s * weights, and likewise its bias.
struct Drift {
  float* weights;
  float bias = 0;
};

// Visible units of one type, each with a row of weights to the hidden units.
struct Block {
  Units units;
  int size = 0;
  DenseView weights;
  float* bias = nullptr;
  const float* base_bias = nullptr;  // the bias at infinite temperature; null for zeros
  int first_column = 0;              // of the data

  // Set during training only.
  const Drift* drift = nullptr;  // null unless the block is centred
  const float* drift_shares = nullptr;

  int width() const { return int(weights.stride); }
  float base(int unit) const { return base_bias ? base_bias[unit] : 0; }

  Matrix columns_of(const Matrix& X) const {
    return X.column_range(first_column, first_column + size);
  }

  bool is_dense() const {
    return std::visit([](const auto& type) { return type.kDense; }, units);
  }

  Range site(int unit) const {
    return std::visit([&](const auto& type) { return type.site(unit); }, units);
  }

  bool lacks_groups(const Row& row) const {
    return std::visit([&](const auto& type) { return type.lacks_groups(row); }, units);
  }

  float drift_share(const Row& row) const {
    float total = 0;
    if (drift) {
      for (const auto [i, value] : row) total += drift_shares[i] * value;
    }
    return total;
  }

  double bias_term(const Row& row) const {
    double total = drift ? drift->bias * drift_share(row) : 0;
    for (const auto [i, value] : row) total += double(bias[i]) * value;
    return total;
  }

  // The terms of the energy that have no hidden unit.
  double energy(const Row& row) const {
    return std::visit([&](const auto& type) { return type.own_energy(row); }, units) -
           bias_term(row);
  }
};

// Hidden units from n_hidden up to width() are padding: no weights, and a bias of kNever.
struct Network {
  std::vector<Block> blocks;  // the features, in the order of their columns, and then any labels
  int n_classes = 0;          // above 0, the last block has as many units for each class
  int n_hidden = 0;
  float* hidden_bias = nullptr;
  const Drift* drift = nullptr;  // set during training, if any block is centred

  int width() const { return blocks[0].width(); }
  int n_feature_blocks() const { return int(blocks.size()) - (n_classes > 0); }
  const Block& labels() const { return blocks.back(); }
  int units_per_class() const { return labels().size / n_classes; }

  int n_features() const {
    const Block& last = blocks[n_feature_blocks() - 1];
    return last.first_column + last.size;
  }
};

// By block, what the thinned sampler needs for each unit. A block without them takes Gibbs sweeps.
using Hazards = std::vector<std::span<const float>>;

}  // namespace boltz
