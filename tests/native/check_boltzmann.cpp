// Checks the fully connected models with the core alone: chains against enumeration, and training
// and neighbour counts across thread counts.
#include <cmath>
#include <cstdio>
#include <numeric>
#include <vector>

#include "boltzmann/ascent.hpp"
#include "boltzmann/neighbours.hpp"
#include "boltzmann/sweeps.hpp"

using namespace boltz;
using namespace boltz::boltzmann;

namespace {

int n_values(Sites sites) { return std::max(2, sites.n_states); }

Graph random_graph(Sites sites, double scale) {
  const int n = sites.n_units(), site_size = std::max(1, sites.n_states);
  std::vector<float> couplings(n * n), fields(n);
  for (int u = 0; u < n; ++u) {
    fields[u] = float(Key(1).uniform(u) - 0.5);
    for (int v = 0; v < u - u % site_size; ++v)
      couplings[u * n + v] = couplings[v * n + u] = float(scale * (Key(2)(u).uniform(v) - 0.5));
  }
  return Graph(sites, couplings.data(), fields.data());
}

States states_of(Sites sites, const std::vector<uint8_t>& codes) {
  const char* values = reinterpret_cast<const char*>(codes.data());
  return {sites, Matrix{int64_t(codes.size()) / sites.count, sites.count, Type::kU8, values,
                        sites.count, 1}};
}

std::vector<uint8_t> random_codes(int n_rows, Sites sites) {
  std::vector<uint8_t> codes(n_rows * sites.count);
  for (size_t k = 0; k < codes.size(); ++k) codes[k] = Key(3).bits(k) % n_values(sites);
  return codes;
}

bool chains_follow_the_law(Sites sites) {
  constexpr int kChains = 3001;
  const Graph graph = random_graph(sites, 3);
  std::vector<uint8_t> codes;
  for (int state = 0; state < std::pow(n_values(sites), sites.count); ++state) {
    for (int site = 0, rest = state; site < sites.count; ++site, rest /= n_values(sites))
      codes.push_back(rest % n_values(sites));
  }
  const States all = states_of(sites, codes);
  std::vector<double> weights(all.size()), betas(12, 1.0);
  log_weights({1}, graph, all, weights.data());
  const double log_z = log_sum_exp(std::span(weights));
  const std::vector<float> base(sites.n_units());
  States chains = states_of(sites, std::vector<uint8_t>(kChains * sites.count));
  sweep({3}, graph, {base.data(), betas}, {}, Key(0), chains, nullptr);
  for (int state = 0; state < all.size(); ++state) {
    const double expected = kChains * std::exp(weights[state] - log_z);
    const double count = std::ranges::count(chains.rows, all.rows[state]);
    if (std::abs(std::sqrt(count) - std::sqrt(expected)) > 3) return false;  // six deviations
  }
  return true;
}

// The parameters, inputs and annealing weights after two steps, with some sites clamped.
std::vector<double> trained(Sites sites, int n_threads) {
  constexpr int kRows = 270;
  const Context context{n_threads};
  const int n = sites.n_units();
  Graph graph = random_graph(sites, 0.5);
  std::vector<float> centre(n, 0.3f), record(3 * packed_size(sites));
  float* packed = record.data();
  Ascent ascent(graph, centre.data(),
                {packed, packed + packed_size(sites), packed + 2 * packed_size(sites)});
  const std::vector<uint8_t> marks = random_codes(kRows, {sites.count, 0});
  const States rows = states_of(sites, random_codes(kRows, sites));
  States chains = rows;
  std::vector<double> results(kRows), betas{0.5, 1};
  for (int step = 1; step <= 2; ++step) {
    const FreeSites free{step == 1 ? marks.data() : nullptr, sites.count};
    sweep(context, graph, {centre.data(), betas}, free, Key(step), chains, results.data());
    ascent.add(context, rows, {1, 0});
    ascent.add(context, chains, {0, 1});
    ascent.step(context, {step, 0.01f, 0.02f, 0.1f});
  }
  std::vector<float> values(n * n + n + kRows * n);
  graph.write(values.data(), values.data() + n * n);
  unit_inputs(context, graph, chains, values.data() + n * n + n);
  results.insert(results.end(), values.begin(), values.end());
  return results;
}

bool neighbours_are_counted() {
  constexpr int kRows = 135, kSites = 260, kMost = 125;
  const std::vector<uint8_t> codes = random_codes(kRows, {kSites, 0});
  std::vector<int64_t> expected(kRows);
  for (int r = 0; r < kRows; ++r) {
    for (int other = 0; other < kRows; ++other) {
      const uint8_t *a = &codes[r * kSites], *b = &codes[other * kSites];
      expected[r] +=
          std::inner_product(a, a + kSites, b, 0, std::plus(), std::not_equal_to()) <= kMost;
    }
  }
  return count_neighbours({3}, codes.data(), kRows, kSites, kMost) == expected;
}

}  // namespace

int main() {
  int n_failed = 0;
  const auto check = [&](bool holds, const char* what, Sites sites) {
    if (!holds) std::printf("FAILED: %s, %d sites, %d states\n", what, sites.count, sites.n_states);
    n_failed += !holds;
  };
  for (Sites sites : {Sites{4, 0}, Sites{3, 3}, Sites{1, 21}})
    check(chains_follow_the_law(sites), "the law of chains", sites);
  for (Sites sites : {Sites{1, 0}, Sites{70, 0}, Sites{18, 5}, Sites{2, 70}})
    check(trained(sites, 1) == trained(sites, 3), "training on threads", sites);
  check(neighbours_are_counted(), "neighbours", {260, 2});
  if (n_failed == 0) std::puts("The fully connected models pass their checks.");
  return n_failed > 0;
}
