// Groups of units with one on in each. A group with none on is missing from that row's model.
#pragma once

#include "rbm/units/common.hpp"

namespace boltz {

struct Softmax : UnitDefaults {
  static constexpr bool kGrouped = true;

  std::span<const int32_t> starts;  // of each group, and then the number of units

  Range site(int unit) const {
    const auto next = std::upper_bound(starts.begin(), starts.end(), unit);
    return {next[-1], *next};
  }

  // The unit with the largest input plus Gumbel noise is a draw from the softmax.
  void sample(Inputs in, Random& random, Row& out) const {
    Entry best{in.begin, kNever};
    for (int k = 0; k < in.size(); k += kLanes) {
      const Floats score = load(in.values + k) - log(max(broadcast(1e-8f), random.exponential()));
      for (int lane = 0; lane < std::min(kLanes, in.size() - k); ++lane) {
        if (score[lane] > best.value) best = {in.begin + k + lane, score[lane]};
      }
    }
    out.push_back({best.index, 1});
  }

  void to_means(Inputs in) const {
    const float log_total = float(log_normalizer(in));
    for (int k = 0; k < in.size(); k += kLanes) {
      store(in.values + k, exp(load(in.values + k) - log_total));
    }
  }

  double log_normalizer(Inputs in) const {
    const float largest = *std::max_element(in.values, in.values + in.size());
    Floats total{};
    for (int k = 0; k < in.size(); k += kLanes) total += exp(load(in.values + k) - largest);
    return largest + std::log(double(sum(total)));
  }

  // log p(the unit is its group's choice | the other groups).
  double log_conditional(const Blanket& blanket, Entry unit) const {
    const Range group = site(unit.index);
    const float* on = blanket.weights[unit.index];
    std::vector<double> terms;
    for (int i = group.begin; i < group.end; ++i) {
      const auto change = [&](int j) { return load(blanket.weights[i] + j) - load(on + j); };
      terms.push_back(blanket.bias[i] + blanket.log_hidden_sum(change));
    }
    return terms[unit.index - group.begin] - log_sum_exp(std::span(terms));
  }

  double n_states(int) const {
    double product = 1;
    for (size_t g = 1; g < starts.size(); ++g) product *= starts[g] - starts[g - 1];
    return product;
  }

  void write_state(uint64_t number, Row& out) const {
    for (size_t g = 1; g < starts.size(); ++g) {
      const int size = starts[g] - starts[g - 1];
      out.push_back({starts[g - 1] + int(number % size), 1});
      number /= size;
    }
  }
};

}  // namespace boltz
