// An RBM, as views of arrays that the caller owns:
//   -E(v, h) = v'Wh + b'v + c'h - own_energy(v), summed over the features and the labels.
#pragma once

#include <variant>

#include "rbm/descent.hpp"
#include "rbm/units/bernoulli.hpp"
#include "rbm/units/gaussian.hpp"
#include "rbm/units/softmax.hpp"

namespace boltz {

using Units = std::variant<Bernoulli, Gaussian, Softmax>;

// Centring moves every row of weights along one shared direction. Training keeps that movement
// here and leaves the rows alone: unit i's true weights are weights[i] + share[i] * drift.weights,
// and its true bias is bias[i] + share[i] * drift.bias.
struct Drift {
  const float* share;
  float* weights;
  float bias = 0;
};

// Visible units of one type, each with a row of weights to the hidden units.
struct Layer {
  Units units;
  int size = 0;
  Block weights;
  float* bias = nullptr;
  const float* base_bias = nullptr;  // the bias at infinite temperature; null for zeros

  // Set during training only.
  Descent* descent = nullptr;  // a row must be refreshed through this before it is read
  const Drift* drift = nullptr;

  int width() const { return int(weights.stride); }

  Range site(int unit) const {
    return std::visit([&](const auto& type) { return type.site(unit); }, units);
  }

  float drift_share(const Row& row) const {
    float total = 0;
    if (drift) {
      for (const auto [i, value] : row) total += drift->share[i] * value;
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
  Layer features;
  Layer labels;  // one softmax group, or several Bernoulli units a class; empty without classes
  int units_per_class = 1;
  int n_hidden = 0;
  float* hidden_bias = nullptr;

  int width() const { return features.width(); }
  int n_classes() const { return labels.size / units_per_class; }
};

}  // namespace boltz
