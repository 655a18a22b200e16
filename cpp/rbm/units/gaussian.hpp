// Real units. The engine sees x = (v - shift) / scale, with own energy precision * x^2 / 2.
#pragma once

#include <numbers>

#include "rbm/units/common.hpp"

namespace boltz {

struct Gaussian : UnitDefaults {
  static constexpr bool kDense = true;

  float* precision;
  const float* shift;
  const float* scale;

  // Standardises a row in place, which fills in its zeros.
  void prepare(Row& row, int n_units) const {
    int k = int(row.size()) - 1;
    row.resize(n_units);
    for (int i = n_units - 1; i >= 0; --i) {
      const float value = k >= 0 && row[k].index == i ? row[k--].value : 0;
      row[i] = {i, std::clamp((value - shift[i]) / scale[i], -1e30f, 1e30f)};  // keeps NaN
    }
  }

  float to_data(Entry unit) const { return unit.value * scale[unit.index] + shift[unit.index]; }

  float unit_length(int unit) const { return scale[unit]; }

  double own_energy(const Row& row) const {
    double total = 0;
    for (const auto [i, x] : row) total += 0.5 * precision[i] * x * x;
    return total;
  }

  // A gradient step in the logarithm of the precision that holds the conditional means fixed. A
  // precision that a change of scale has left outside its range may only move towards it.
  float step_variance(int unit, float rate, float slope, float square_gap) const {
    constexpr float kLowest = 0.25f, kHighest = 100, kLongestStep = 0.1f;
    const float p = precision[unit];
    const float step = std::clamp(rate * (slope - p * square_gap / 2), -kLongestStep, kLongestStep);
    const float lowest = std::fmin(p, kLowest), highest = std::fmax(p, kHighest);
    const float factor = std::clamp(p * std::exp(step), lowest, highest) / p;
    precision[unit] *= factor;
    return factor;
  }

  void sample(Inputs in, Random& random, Row& out) const {
    out.resize(out.size() + in.size());
    Entry* entries = &out.back() + 1 - in.size();
    for (int begin = 0; begin < in.size(); begin += kLanes) {
      const Floats noise = random.normal();
      for (int k = begin; k < std::min(in.size(), begin + kLanes); ++k) {
        const float p = precision[in.begin + k];
        entries[k] = {in.begin + k, (in.values[k] + std::sqrt(p) * noise[k - begin]) / p};
      }
    }
  }

  void to_means(Inputs in) const {
    for (int k = 0; k < in.size(); ++k) in.values[k] /= precision[in.begin + k];
  }

  double log_normalizer(Inputs in) const {
    double total = 0;
    for (int k = 0; k < in.size(); ++k) {
      const double a = in.values[k], p = precision[in.begin + k];
      total += 0.5 * (a * a / p + std::log(2 * std::numbers::pi / p));
    }
    return total;
  }

  // The log density of a unit given the rest, in the data's own units. That law is a mixture of
  // normals of one deviation, for which the trapezoid rule at that spacing errs by 1e-8.
  double log_conditional(const Blanket& blanket, Entry unit) const {
    const float* w = blanket.weights[unit.index];
    const double p = precision[unit.index], b = blanket.bias[unit.index];
    const auto log_density = [&](double x) {
      const float move = float(x - unit.value);
      return (b - p * x / 2) * x +
             blanket.log_hidden_sum([&](int j) { return move * load(w + j); });
    };
    // Every mode is a fixed point of this increasing map, so iterating it closes in on them all.
    const auto pull = [&](double x) {
      Floats total{};
      for (int j = 0; j < blanket.width; j += kLanes) {
        const Floats wj = load(w + j);
        total +=
            wj * hidden_units::mean(load(blanket.hidden_input + j) + float(x - unit.value) * wj);
      }
      return (b + sum(total)) / p;
    };
    const double deviation = 1 / std::sqrt(p);
    const double low = pull(pull(-1e9)) - 7 * deviation, high = pull(pull(1e9)) + 7 * deviation;
    const int n = int(std::fmax(1, std::fmin((high - low) / deviation + 1, 4096)));
    std::vector<double> terms(n + 1);
    for (int k = 0; k <= n; ++k) terms[k] = log_density(low + (high - low) * k / n);
    return log_density(unit.value) - log_sum_exp(std::span(terms)) -
           std::log((high - low) / n * scale[unit.index]);
  }

  double n_states(int) const { return INFINITY; }
  void write_state(uint64_t, Row&) const {}
};

}  // namespace boltz
