// Groups of units with one on in each. A group with none on is missing from that row's model.
#pragma once

#include <numeric>

#include "rbm/units/common.hpp"

namespace boltz {

struct Softmax : UnitDefaults {
  static constexpr bool kGrouped = true;

  std::span<const int32_t> starts;  // of each group, and then the number of units

  Range site(int unit) const {
    const auto next = std::upper_bound(starts.begin(), starts.end(), unit);
    return {next[-1], *next};
  }

  bool lacks_groups(const Row& row) const { return row.size() + 1 < starts.size(); }

  // The unit with the largest input plus Gumbel noise is a draw from the softmax.
  [[gnu::flatten]] void sample(Inputs in, Random& stream, Row& out) const {
    Random random = stream;  // a copy stays in registers
    for (int begin = 0; begin < in.size(); begin += 128) {
      // In one loop, each logarithm would wait for the other.
      float noise[128], *values = in.values + begin;
      const int n = std::min(128, in.size() - begin);
      for (int k = 0; k < n; k += kLanes) store(noise + k, random.uniform());
      for (int k = 0; k < n; k += kLanes)
        store(noise + k, max(broadcast(1e-8f), -log(load(noise + k))));
      for (int k = 0; k < n; k += kLanes)
        store(values + k, load(values + k) - log(load(noise + k)));
    }
    stream = random;
    for_each_group(in, [&](Inputs group) {
      Floats best = broadcast(-INFINITY);
      Ints winners{}, numbers = lane_numbers();
      for (int k = 0; k < group.size(); k += kLanes, numbers += kLanes) {
        const Floats scores = load(group.values + k);
        const Ints wins = (scores > best) & (numbers < group.size());
        best = wins ? scores : best;
        winners = wins ? numbers : winners;
      }
      const int lane = std::countr_zero(bit_mask(best == fold(best, larger)));
      out.push_back({group.begin + winners[lane], 1});
    });
  }

  void to_means(Inputs in) const {
    exponentiate(in);
    for_each_group(in, [](Inputs group) {
      const float scale =
          float(1 / std::accumulate(group.values, group.values + group.size(), 0.0));
      for (int k = 0; k < group.size(); ++k) group.values[k] *= scale;
    });
  }

  double log_normalizer(Inputs in) const {
    double total = exponentiate(in);
    for_each_group(in, [&](Inputs group) {
      total += std::log(std::accumulate(group.values, group.values + group.size(), 0.0));
    });
    return total;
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

  template <class Visit>
  void for_each_group(Inputs in, Visit visit) const {
    auto start = std::ranges::lower_bound(starts, in.begin);
    for (; *start < in.end; ++start)
      visit(Inputs{{start[0], start[1]}, in.values + (*start - in.begin)});
  }

  // Replaces each input by exp(input - the largest of its group), and sums those largest.
  double exponentiate(Inputs in) const {
    double total = 0;
    for_each_group(in, [&](Inputs group) {
      float largest = group.values[0];
      for (int k = 1; k < group.size(); ++k) largest = std::max(largest, group.values[k]);
      for (int k = 0; k < group.size(); ++k) group.values[k] -= largest;
      total += largest;
    });
    for (int k = 0; k < in.size(); k += kLanes) store(in.values + k, exp(load(in.values + k)));
    return total;
  }
};

}  // namespace boltz
