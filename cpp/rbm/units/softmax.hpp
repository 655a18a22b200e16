// Groups of units with one on in each. A group with none on is missing from that row's model.
#pragma once

#include <numeric>

#include "rbm/units/common.hpp"

namespace boltz {

struct Softmax : UnitDefaults {
  static constexpr bool kGrouped = true;
  static constexpr bool kScreenable = true;

  std::span<const int32_t> starts;  // of each group, and then the number of units

  Range site(int unit) const {
    const auto next = std::upper_bound(starts.begin(), starts.end(), unit);
    return {next[-1], *next};
  }

  bool lacks_groups(const Row& row) const { return row.size() + 1 < starts.size(); }

  void sample(Inputs in, Random& random, Row& out) const {
    sample_screened(in, 0, [&](int unit) { return in.values[unit - in.begin]; }, random, out);
  }

  // The same from inputs that may be off by `error`. The unit with the largest input plus Gumbel
  // noise is a draw from the softmax. Only the units of a close race ask for exact(unit).
  template <class Exact>
  [[gnu::flatten]] void sample_screened(Inputs in, float error, Exact exact, Random& random,
                                        Row& out) const {
    const float* all_noise = gumbel_noise(in.size(), random);
    for_each_group(in, [&](Inputs group) {
      const float* noise = all_noise + (group.begin - in.begin);
      const Floats none = broadcast(-INFINITY);
      Floats best = none, second = none;  // in each lane
      Ints winners{}, numbers = lane_numbers();
      for (int k = 0; k < group.size(); k += kLanes, numbers += kLanes) {
        const Floats scores =
            numbers < group.size() ? load(group.values + k) + load(noise + k) : none;
        winners = scores > best ? numbers : winners;
        second = max(min(scores, best), second);
        best = max(scores, best);
      }
      const float bar = fold(best, larger) - 2 * error;
      const unsigned leaders = bit_mask(best >= bar);
      int winner = winners[std::countr_zero(leaders) % kLanes];
      if ((leaders & (leaders - 1)) | bit_mask(second >= bar)) {
        float highest = -INFINITY;
        for (int k = 0; k < group.size(); ++k) {
          if (group.values[k] + noise[k] < bar) continue;
          if (const float score = exact(group.begin + k) + noise[k]; score > highest)
            highest = score, winner = k;
        }
      }
      out.push_back({group.begin + winner, 1});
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

  // Valid until this thread's next call. In one loop, each logarithm would wait for the other.
  static const float* gumbel_noise(int n, Random& stream) {
    thread_local Dense buffer;
    buffer.resize(1, padded(n));
    float* noise = buffer.data;
    Random random = stream;  // a copy stays in registers
    for (int k = 0; k < n; k += kLanes) store(noise + k, random.uniform());
    for (int k = 0; k < n; k += kLanes)
      store(noise + k, max(broadcast(1e-8f), -log(load(noise + k))));
    for (int k = 0; k < n; k += kLanes) store(noise + k, -log(load(noise + k)));
    stream = random;
    return noise;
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
