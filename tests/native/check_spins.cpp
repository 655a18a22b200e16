// Checks the spin and Willshaw kernels against enumeration, with the core alone.
#include <cmath>
#include <cstdio>
#include <numeric>
#include <vector>

#include "core/random.hpp"
#include "memory/willshaw.hpp"
#include "pairwise/chains.hpp"
#include "pairwise/ensemble.hpp"
#include "pairwise/local_search.hpp"

using namespace boltz;

namespace {

constexpr int kSpins = 3, kStates = 1 << kSpins, kSweeps = 2;
constexpr double kTemperature = 1.3;

struct Model {
  float couplings[kSpins][kSpins], field[kSpins];

  double input(int state, int i) const {
    double total = field[i];
    for (int j = 0; j < kSpins; ++j) total += couplings[i][j] * spin(state, j);
    return total;
  }

  double energy(int state) const {
    double total = 0;
    for (int i = 0; i < kSpins; ++i) total -= spin(state, i) * (input(state, i) + field[i]) / 2;
    return total;
  }

  static int spin(int state, int i) { return state >> i & 1 ? 1 : -1; }
};

constexpr Model kReal{{{0, 0.9f, -0.6f}, {0.9f, 0, 0.4f}, {-0.6f, 0.4f, 0}}, {0.2f, -0.5f, 0.1f}};
constexpr Model kWhole{{{0, 1, -0.5f}, {1, 0, 0.5f}, {-0.5f, 0.5f, 0}}, {0.5f, -0.5f, 0}};

using Law = std::vector<double>;  // of the states

double flip_probability(const Model& model, Dynamics dynamics, int state, int i) {
  const double odds = std::exp(-2 * model.spin(state, i) * model.input(state, i) / kTemperature);
  return dynamics == Dynamics::kGibbs ? odds / (1 + odds) : std::min(1.0, odds);
}

// Updates the spins in the mask `sites` at once.
Law update(const Model& model, const Law& law, Dynamics dynamics, int sites) {
  Law next(kStates);
  for (int from = 0; from < kStates; ++from) {
    for (int flips = 0; flips < kStates; ++flips) {
      double p = law[from];
      for (int i = 0; i < kSpins; ++i) {
        const double flip = sites >> i & 1 ? flip_probability(model, dynamics, from, i) : 0;
        p *= flips >> i & 1 ? flip : 1 - flip;
      }
      next[from ^ flips] += p;
    }
  }
  return next;
}

Law exact_law(const Model& model, Dynamics dynamics, Order order) {
  Law law(kStates);
  law.back() = 1;
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    if (order == Order::kSynchronous) law = update(model, law, dynamics, kStates - 1);
    for (int i = 0; i < kSpins && order == Order::kSequential; ++i) {
      law = update(model, law, dynamics, 1 << i);
    }
    for (int step = 0; step < kSpins && order == Order::kRandom; ++step) {
      Law mixture(kStates);
      for (int i = 0; i < kSpins; ++i) {
        const Law next = update(model, law, dynamics, 1 << i);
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

SpinGraph graph_of(const Model& model, int copies) {
  SpinGraph graph{.starts = {0}};
  for (int i = 0; i < copies * kSpins; ++i) {
    for (int j = 0; j < kSpins; ++j) {
      const double coupling = model.couplings[i % kSpins][j];
      if (coupling) graph.links.push_back({i - i % kSpins + j, coupling});
    }
    graph.starts.push_back(graph.links.size());
    graph.field.push_back(model.field[i % kSpins]);
  }
  return graph;
}

// Whether the triples of `spins` are draws from `law`. By Bernstein's bound, a correct kernel fails
// any of these few hundred counts less than once in 1e6.
bool are_draws(const std::vector<int8_t>& spins, const Law& law) {
  std::vector<int> counts(kStates);
  for (size_t k = 0; k < spins.size(); k += kSpins) {
    ++counts[(spins[k] > 0) + 2 * (spins[k + 1] > 0) + 4 * (spins[k + 2] > 0)];
  }
  const double log_odds = std::log(1e9), total = spins.size() / kSpins;
  for (int state = 0; state < kStates; ++state) {
    const double variance = total * law[state] * (1 - law[state]);
    const double allowed = std::sqrt(2 * variance * log_odds) + 2 * log_odds / 3;
    if (std::abs(counts[state] - total * law[state]) > allowed) return false;
  }
  return true;
}

// Runs copies of the model side by side. A tiny `filler` between them makes the couplings dense.
bool chains_follow_their_law(const Schedule& schedule, int copies, float filler) {
  const int n = copies * kSpins, n_chains = 12'000 / copies;
  std::vector<float> couplings(n * n), field(n);
  for (int i = 0; i < n; ++i) {
    field[i] = kReal.field[i % kSpins];
    for (int j = 0; j < n; ++j) {
      const bool is_within = i / kSpins == j / kSpins;
      couplings[i * n + j] = is_within ? kReal.couplings[i % kSpins][j % kSpins] : filler;
    }
  }
  std::vector<int8_t> spins(n_chains * n, 1), again = spins;
  run_chains({1}, {view(couplings, n)}, field, schedule, {n_chains, spins.data()}, 0);
  run_chains({3}, {view(couplings, n)}, field, schedule, {n_chains, again.data()}, 0);
  return spins == again && are_draws(spins, exact_law(kReal, schedule.dynamics, schedule.order));
}

bool lanes_follow_their_law(const Model& model, const Schedule& schedule, int copies) {
  const SpinGraph graph = graph_of(model, copies);
  const int n_chains = 12'000 / copies;
  std::vector<int8_t> spins(n_chains * graph.size(), 1), again = spins;
  run_chains_in_lanes({1}, graph, schedule, {n_chains, spins.data()}, 0);
  run_chains_in_lanes({3}, graph, schedule, {n_chains, again.data()}, 0);
  return spins == again && are_draws(spins, exact_law(model, schedule.dynamics, schedule.order));
}

bool all_moves_reach_equilibrium(const Model& model) {
  constexpr int kChains = 502;
  const SpinGraph graph = graph_of(model, 7);
  const double temperatures[] = {kTemperature, 1.2 * kTemperature};
  const Moves moves{true, {Dynamics::kMetropolis, Dynamics::kGibbs}, INFINITY, INFINITY};
  const auto states_on = [&](int n_threads) {
    std::vector<int8_t> spins(2 * kChains * graph.size(), 1);
    Ensemble ensemble(graph, temperatures, kChains, spins.data(), spins.data(), Order::kSequential,
                      0);
    std::vector<double> records(kObservables * 2 * kChains * 2);
    ensemble.run({n_threads}, moves, 2, 8, records.data());
    spins.resize(kChains * graph.size());
    ensemble.write(0, spins.data());
    return spins;
  };
  Law law;
  for (int s = 0; s < kStates; ++s) law.push_back(std::exp(-model.energy(s) / kTemperature));
  const double total = std::accumulate(law.begin(), law.end(), 0.0);
  for (double& p : law) p /= total;
  const auto spins = states_on(3);
  return spins == states_on(1) && are_draws(spins, law);
}

bool local_search_finds_the_ground_state(int copies) {
  const SpinGraph graph = graph_of(kReal, copies);
  const std::vector<int32_t> tenures(5, copies);
  std::vector<int8_t> spins(tenures.size() * graph.size(), 1);
  descend({3}, graph, spins.data(), tenures.size());
  tabu_search({3}, graph, spins.data(), tenures, 0.01, 0);
  std::vector<double> energies(tenures.size());
  write_energies({3}, graph, spins.data(), tenures.size(), {}, energies.data());
  double lowest = 0;
  for (int state = 0; state < kStates; ++state) lowest = std::min(lowest, kReal.energy(state));
  return std::ranges::max(energies) < copies * lowest + 1e-6;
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
  const auto check = [&](bool has_passed, const char* what) {
    if (!has_passed) std::printf("FAILED: %s\n", what), ++n_failed;
  };
  for (Dynamics dynamics : {Dynamics::kGibbs, Dynamics::kMetropolis}) {
    for (Order order : {Order::kSequential, Order::kRandom, Order::kSynchronous}) {
      const Schedule schedule{dynamics, order, {&kTemperature, 1}, kSweeps};
      const int copies = order == Order::kRandom ? 1 : 23;
      check(chains_follow_their_law(schedule, copies, 0), "sparse chains");
      check(chains_follow_their_law(schedule, copies, 1e-12f), "dense chains");
      check(lanes_follow_their_law(kReal, schedule, copies), "lanes of real terms");
      check(lanes_follow_their_law(kWhole, schedule, copies), "lanes of whole terms");
    }
  }
  for (const Model& model : {kReal, kWhole}) check(all_moves_reach_equilibrium(model), "ensemble");
  for (int copies : {1, 5}) check(local_search_finds_the_ground_state(copies), "local search");
  check(willshaw_fires_the_highest_sums(), "Willshaw recall");
  if (n_failed == 0) std::puts("The spin and Willshaw kernels match enumeration.");
  return n_failed > 0;
}
