// Checks the spin and Willshaw kernels against enumeration, with the core alone.
#include <cmath>
#include <cstdio>
#include <vector>

#include "core/random.hpp"
#include "memory/willshaw.hpp"
#include "pairwise/chains.hpp"

using namespace boltz;

namespace {

constexpr int kSpins = 3, kStates = 1 << kSpins, kSweeps = 2;
constexpr float kCouplings[kSpins][kSpins] = {{0, 0.9f, -0.6f}, {0.9f, 0, 0.4f}, {-0.6f, 0.4f, 0}};
constexpr float kField[kSpins] = {0.2f, -0.5f, 0.1f};
constexpr double kTemperature = 1.3;

using Law = std::vector<double>;  // bit i of a state is set when spin i is up

double flip_probability(Dynamics dynamics, int state, int i) {
  const auto spin = [&](int j) { return state >> j & 1 ? 1 : -1; };
  double input = kField[i];
  for (int j = 0; j < kSpins; ++j) input += kCouplings[i][j] * spin(j);
  const double odds = std::exp(-2 * spin(i) * input / kTemperature);
  return dynamics == Dynamics::kGibbs ? odds / (1 + odds) : std::min(1.0, odds);
}

// Updates the spins in the mask `sites` at once.
Law update(const Law& law, Dynamics dynamics, int sites) {
  Law next(kStates);
  for (int from = 0; from < kStates; ++from) {
    for (int flips = 0; flips < kStates; ++flips) {
      double p = law[from];
      for (int i = 0; i < kSpins; ++i) {
        const double flip = sites >> i & 1 ? flip_probability(dynamics, from, i) : 0;
        p *= flips >> i & 1 ? flip : 1 - flip;
      }
      next[from ^ flips] += p;
    }
  }
  return next;
}

Law exact_law(Dynamics dynamics, Order order) {
  Law law(kStates);
  law.back() = 1;
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    if (order == Order::kSynchronous) law = update(law, dynamics, kStates - 1);
    for (int i = 0; i < kSpins && order == Order::kSequential; ++i) {
      law = update(law, dynamics, 1 << i);
    }
    for (int step = 0; step < kSpins && order == Order::kRandom; ++step) {
      Law mixture(kStates);
      for (int i = 0; i < kSpins; ++i) {
        const Law next = update(law, dynamics, 1 << i);
        for (int state = 0; state < kStates; ++state) mixture[state] += next[state] / kSpins;
      }
      law = mixture;
    }
  }
  return law;
}

Matrix view(const std::vector<float>& values, int n_columns) {
  return {int64_t(values.size()) / n_columns,           n_columns,     Type::kF32,
          reinterpret_cast<const char*>(values.data()), 4 * n_columns, 4};
}

// Runs copies of the model side by side. A tiny `filler` between them makes the couplings dense.
bool follows_its_law(Dynamics dynamics, Order order, int copies, float filler, int per_call) {
  const int n = copies * kSpins, n_calls = 12'000 / (copies * per_call);
  std::vector<float> couplings(n * n), field(n);
  for (int i = 0; i < n; ++i) {
    field[i] = kField[i % kSpins];
    for (int j = 0; j < n; ++j) {
      couplings[i * n + j] = i / kSpins == j / kSpins ? kCouplings[i % kSpins][j % kSpins] : filler;
    }
  }
  std::vector<int> counts(kStates);
  for (int call = 0; call < n_calls; ++call) {
    std::vector<int8_t> spins(per_call * n, 1), again = spins;
    const Schedule schedule{dynamics, order, {&kTemperature, 1}, kSweeps};
    run_chains({1}, {view(couplings, n)}, schedule, {per_call, spins.data(), field}, call);
    run_chains({3}, {view(couplings, n)}, schedule, {per_call, again.data(), field}, call);
    if (spins != again) return false;
    for (size_t k = 0; k < spins.size(); k += kSpins) {
      ++counts[(spins[k] > 0) + 2 * (spins[k + 1] > 0) + 4 * (spins[k + 2] > 0)];
    }
  }
  // Bernstein's bound: a correct kernel fails any of these few hundred counts less than once in
  // 1e6.
  const double log_odds = std::log(1e9), total = n_calls * copies * per_call;
  const Law law = exact_law(dynamics, order);
  for (int state = 0; state < kStates; ++state) {
    const double variance = total * law[state] * (1 - law[state]);
    const double allowed = std::sqrt(2 * variance * log_odds) + 2 * log_odds / 3;
    if (std::abs(counts[state] - total * law[state]) > allowed) return false;
  }
  return true;
}

bool willshaw_fires_the_highest_sums() {
  constexpr int kUnits = 131, kStored = 20, kCues = 70;
  std::vector<float> rows(kCues * kUnits);
  for (size_t k = 0; k < rows.size(); ++k) rows[k] = Key(0).uniform(k) < 0.08;
  std::vector<uint64_t> words(kUnits * 3);
  const Matrix matrix = view(rows, kUnits);
  store_pairs({3}, {words.data(), 3}, matrix, matrix, {0, kStored});
  const auto answers = recall({3}, {words.data(), 3}, matrix, {0, kCues});
  for (int cue = 0; cue < kCues; ++cue) {
    std::vector<int> sums(kUnits), winners;
    for (int i = 0; i < kUnits; ++i) {
      for (int j = 0; j < kUnits && rows[cue * kUnits + i]; ++j) {
        bool linked = false;
        for (int r = 0; r < kStored; ++r) linked |= rows[r * kUnits + i] && rows[r * kUnits + j];
        sums[j] += linked;
      }
    }
    const int highest = std::max(1, *std::max_element(sums.begin(), sums.end()));
    for (int j = 0; j < kUnits; ++j) {
      if (sums[j] == highest) winners.push_back(j);
    }
    if (winners != answers[cue]) return false;
  }
  return true;
}

}  // namespace

int main() {
  int n_failed = 0;
  for (Dynamics dynamics : {Dynamics::kGibbs, Dynamics::kMetropolis}) {
    const auto check = [&](const char* layout, Order order, int copies, float filler, int chains) {
      if (follows_its_law(dynamics, order, copies, filler, chains)) return;
      std::printf("FAILED: %s, dynamics %d, order %d\n", layout, int(dynamics), int(order));
      ++n_failed;
    };
    check("one chain", Order::kRandom, 1, 0, 1000);
    for (Order order : {Order::kSequential, Order::kSynchronous}) {
      check("lanes", order, 23, 0, 101);
      check("one sparse chain", order, 23, 0, 2);
      check("one dense chain", order, 23, 1e-12f, 101);
    }
  }
  if (!willshaw_fires_the_highest_sums()) std::puts("FAILED: Willshaw recall"), ++n_failed;
  if (n_failed == 0) std::puts("The spin and Willshaw kernels match enumeration.");
  return n_failed > 0;
}
