// Checks the RBM kernels against enumeration and across thread counts, with the core alone.
#include <cstdio>
#include <numeric>

#include "owned_network.hpp"
#include "rbm/classes.hpp"
#include "rbm/infer.hpp"
#include "rbm/marginals.hpp"
#include "rbm/partition.hpp"
#include "rbm/pseudo_likelihood.hpp"

using namespace boltz;

namespace {

int n_failures = 0;

void expect(bool truth, const char* what) {
  if (!truth) std::printf("FAILED: %s\n", what);
  n_failures += !truth;
}

double free_energy(const Network& net, const Row& row) {
  double energy = 0;
  for (const auto [i, value] : row) energy -= net.blocks[0].bias[i] * value;
  for (int j = 0; j < net.n_hidden; ++j) {
    double input = net.hidden_bias[j];
    for (const auto [i, value] : row) input += net.blocks[0].weights[i][j] * value;
    energy -= softplus(input);
  }
  return energy;
}

void check_free_energy(int n_visible, int n_hidden, float bias) {
  const OwnedNetwork net(n_visible, n_hidden, 0.1f, bias, -1);
  const SparseRows samples = gibbs({}, net, {.n_chains = 9});
  const Matrix X = matrix_of(samples, n_visible);
  double found[9];
  energies({3}, net, X, nullptr, found);
  Row row;
  for (int r = 0; r < 9; ++r) {
    X.read_row(r, row);
    expect(std::abs(found[r] - free_energy(net, row)) < 1e-5 * (n_visible + n_hidden), "energy");
  }
}

void check_against_enumeration(bool thinned) {
  constexpr int kUnits = 4, kChains = 8000;
  const OwnedNetwork net(kUnits, 9, 1.2f, -0.5f, -1);
  std::vector<double> log_weights;
  for (int state = 0; state < 1 << kUnits; ++state) {
    Row row;
    Bernoulli().write_state(state, row);
    log_weights.push_back(-free_energy(net, row));
  }
  const double log_z = log_sum_exp(std::span(log_weights));
  expect(std::abs(exact_log_partition({}, net, thinned) - log_z) < 1e-4, "log Z");

  const std::vector<float> hazards(thinned ? kUnits : 0, 0.7f);
  const SparseRows samples =
      gibbs({2}, net, {.n_chains = kChains, .n_sweeps = 60, .hazards = {hazards}});
  std::vector<int> counts(1 << kUnits);
  for (int r = 0; r < kChains; ++r) {
    int state = 0;
    for (auto k = samples.starts[r]; k < samples.starts[r + 1]; ++k)
      state |= 1 << samples.columns[k];
    ++counts[state];
  }
  // Bernstein's bound, for a false alarm rate of 1e-6 over all the states.
  const double level = std::log(2 * counts.size() / 1e-6);
  for (size_t state = 0; state < counts.size(); ++state) {
    const double mean = kChains * std::exp(log_weights[state] - log_z);
    expect(std::abs(counts[state] - mean) < std::sqrt(2 * mean * level) + level, "frequency");
  }
}

void check_exp_bounds(float error) {
  for (float x = -60; x <= 60; x += 0.003f) {
    const auto [lower, upper] = ExpBounds(error)(broadcast(x));
    expect(lower[0] <= std::exp(double(x) - error) && std::exp(double(x) + error) <= upper[0],
           "bounds of exp");
  }
}

// Equal weights just under a power of two take the most quanta. UBSan reports any sum that wraps.
void check_largest_sums(int n_visible, int n_hidden, bool thinned) {
  OwnedNetwork net(n_visible, n_hidden, 0, 50, 50);
  for (int i = 0; i < n_visible; ++i) std::fill_n(net.weights[i], n_hidden, 15.99f);
  const SparseRows samples = gibbs({}, net, {.n_chains = 40, .n_sweeps = 2});
  const Matrix X = matrix_of(samples, n_visible);
  std::vector<int64_t> order(2 * X.n_rows);
  const std::vector<float> hazards(thinned ? n_visible : 0, 1.f);
  ChainState chains;
  train({3}, net, net.centred(),
        {.rule = {0.001f}, .batch_size = 40, .persistent = false, .hazards = {hazards}}, {X, order},
        chains);
  for (const Row& row : chains.hidden) expect(int(row.size()) == n_hidden, "all hidden units on");
  for (const Row& row : chains.features) expect(int(row.size()) == n_visible, "all features on");
}

// Its inputs become NaN, and must not turn on a unit that does not exist.
void check_divergence() {
  OwnedNetwork net(100, 9, 0.1f, 0, 0);
  const SparseRows samples = gibbs({}, net, {.n_chains = 10});
  const Matrix X = matrix_of(samples, 100);
  const std::vector<int64_t> order(300);
  ChainState chains{std::vector<Row>(5), std::vector<Row>(5)};
  expect(train({}, net, net.centred(), {.rule = {0.1f, 0, 1e6f}, .batch_size = 10}, {X, order},
               chains) == INFINITY,
         "divergence");
  for (const Row& row : chains.features)
    expect(row.empty() || row.back().index < 100, "units that exist");
}

enum Kind { kGibbs, kThinned, kGaussian, kSoftmax, kLabelled, kMixed };

// Trains with momentum and decay, uses the result, and returns all the numbers that came of it.
std::vector<double> exercise(Kind kind, int n_visible, int n_hidden, int n_levels, int n_threads) {
  const Context context{n_threads};
  OwnedNetwork net(n_visible, n_hidden, 0.05f, -3, -1), extra(3, n_hidden, 0.5f, 0, 0);
  OwnedNetwork velocity(n_visible, n_hidden, 0, 0, 0), extra_velocity(3, n_hidden, 0, 0, 0);
  std::vector<float> precision = net.ones, hidden_velocity(net.width());
  const int32_t groups[] = {0, 1, 4, n_visible}, label_group[] = {0, 3};
  const Gaussian gaussian{{}, precision.data(), net.zeros.data(), net.ones.data()};
  Optimizer optimizer = net.centred();
  optimizer.blocks[0].weight_velocity = velocity.weights.data;
  optimizer.blocks[0].bias_velocity = velocity.bias.data();
  optimizer.hidden_velocity = hidden_velocity.data();
  if (kind == kSoftmax) net.blocks[0].units = Softmax{{}, groups};
  if (kind == kGaussian) {
    net.blocks[0].units = gaussian;
    optimizer.blocks[0].offset = nullptr;
  }
  const auto add_three_units = [&](Units units) {
    net.blocks.push_back({units, 3, extra.weights, extra.bias.data(), nullptr, n_visible});
    optimizer.blocks.push_back(
        {extra.ones.data(), nullptr, extra_velocity.weights.data, extra_velocity.bias.data()});
  };
  if (kind == kMixed) add_three_units(gaussian);
  const int n_features = net.n_features();
  const SparseRows samples = gibbs(context, net, {.n_chains = 45});
  const Matrix X = matrix_of(samples, n_features);
  if (kind == kLabelled) {
    add_three_units(Softmax{{}, label_group});
    net.n_classes = 3;
  }

  const std::vector<float> hazards(kind == kThinned || kind == kMixed ? n_visible : 0, 0.1f);
  const StepSettings settings{.rule = {0.001f, 0.5f, 0.01f},
                              .variance_rate = kind == kGaussian || kind == kMixed ? 0.01f : 0,
                              .radius = 1,
                              .pool_share = 0.5f,
                              .restart_chance = 0.3f,
                              .discriminative = float(kind == kLabelled),
                              .batch_size = 20,
                              .persistent = n_levels > 0,
                              .n_temperatures = std::max(1, n_levels),
                              .hazards = {hazards}};
  std::vector<int64_t> order(X.n_rows);
  std::iota(order.begin(), order.end(), 0);
  std::vector<int32_t> classes;
  std::vector<float> weights;
  for (int64_t r : order) {
    classes.push_back(r % 4 == 3 ? kNoClass : r % 4);
    weights.push_back(r % 3);
  }
  ChainState chains{std::vector<Row>(7 * n_levels), std::vector<Row>(7 * n_levels)};
  TrainingRows rows{X, order, kind == kLabelled ? classes.data() : nullptr, weights.data()};

  // Plain persistent chains also get a trust region, whitening and a pool.
  Network whole = net;
  whole.n_classes = 0;
  const SparseRows pool_rows = gibbs(context, whole, {.n_chains = 23});
  const Matrix members = matrix_of(pool_rows, whole.n_features());
  const std::vector<double> offsets(members.n_rows);
  std::vector<float> axes(net.width());
  float rate_share = 0.5f;
  if (n_levels == 1) {
    rows.probes = &X;
    rows.pool = {&members, offsets.data()};
    optimizer.rate_share = &rate_share;
    optimizer.hidden_axes = {axes.data(), net.width()};
    optimizer.n_axes = 1;
  }
  expect(train(context, net, optimizer, settings, rows, chains) < INFINITY, "finite parameters");

  std::vector<double> out(3 * X.n_rows);
  if (kind == kLabelled) {
    predict_exact(context, net, X, out.data());
  } else {
    pseudo_likelihood(context, net, X, {}, &out[0], &out[X.n_rows]);
    anneal(context, net, nullptr, 3, Key(0), std::span(out).last(5));
  }

  // Rows with more and more holes, of which the first are few enough to enumerate.
  std::vector<float> cells(6 * n_features);
  for (int k = 0; k < int(cells.size()); ++k)
    cells[k] = k % n_features < k / n_features * 3 ? NAN : 0;
  const Matrix holed{
      6, n_features, Type::kF32, reinterpret_cast<const char*>(cells.data()), 4 * n_features, 4};
  const Effort effort{.least_runs = 2, .most_runs = 2, .n_cooling = 2, .most_cooling = 4};
  for (bool with_means : {false, true}) {
    const std::vector<float> values = fill_holes(context, net, holed, nullptr, effort, with_means);
    out.insert(out.end(), values.begin(), values.end());
  }
  double figures[18];
  marginal_energies(context, net, holed, effort, figures);
  pseudo_likelihood(context, net, holed, {.effort = effort}, figures + 12, nullptr);
  out.insert(out.end(), figures, figures + 18);
  out.insert(out.end(), net.weights[0], net.weights[n_visible]);
  return out;
}

}  // namespace

int main() {
  for (int n_visible : {1, 7, 65, 2049}) {
    for (int n_hidden : {1, 33, 257}) {
      for (float bias : {-3, 3}) check_free_energy(n_visible, n_hidden, bias);
    }
  }
  check_divergence();
  for (float error : {0.f, 0.1f, ExpBounds::kMostError}) check_exp_bounds(error);
  for (bool thinned : {false, true}) {
    check_against_enumeration(thinned);
    check_largest_sums(600, 300, thinned);
  }
  for (Kind kind : {kGibbs, kThinned, kGaussian, kSoftmax, kLabelled, kMixed}) {
    for (const auto& [n_visible, n_hidden] : {std::pair(7, 1), {97, 257}, {2049, 33}}) {
      for (int n_levels : {0, 1, 3}) {
        expect(exercise(kind, n_visible, n_hidden, n_levels, 1) ==
                   exercise(kind, n_visible, n_hidden, n_levels, 3),
               "the same result on 1 and 3 threads");
      }
    }
  }
  return n_failures != 0;
}
