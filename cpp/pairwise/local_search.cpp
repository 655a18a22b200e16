#include "pairwise/local_search.hpp"

#include "core/clock.hpp"
#include "core/random.hpp"

namespace boltz {
namespace {

void descend_from(const SpinGraph& graph, std::span<const double> ties, int8_t* spins) {
  constexpr int kMostSweeps = 10'000;  // couplings that are not symmetric may cycle
  constexpr double kDrift = 1e6;       // ties: more than a running input gathers in rounding errors
  const auto input_of = [&](int i) { return graph.input(i, [&](int j) { return spins[j]; }); };
  std::vector<double> inputs(graph.size());
  for (int i = 0; i < graph.size(); ++i) inputs[i] = input_of(i);
  bool has_moved = true;
  for (int sweep = 0; sweep < kMostSweeps && std::exchange(has_moved, false); ++sweep) {
    for (int i = 0; i < graph.size(); ++i) {
      if (spins[i] * inputs[i] > kDrift * ties[i]) continue;
      inputs[i] = input_of(i);
      if (!(spins[i] * inputs[i] < -ties[i])) continue;
      spins[i] = int8_t(-spins[i]);
      for (auto [j, coupling] : graph.links_of(i)) inputs[j] += 2 * spins[i] * coupling;
      has_moved = true;
    }
  }
}

class TabuWalk {
 public:
  // `rows` holds J whole, with padded rows, or is empty.
  TabuWalk(const SpinGraph& graph, std::span<const double> rows, int8_t* spins, int tenure, Key key)
      : graph_(graph),
        rows_(rows),
        n_(graph.size()),
        width_(padded(n_)),
        most_tenure_(std::clamp(2 * tenure, 1, std::max(1, n_ - 1))),
        key_(key),
        lowest_spins_(spins),
        spins_(width_),
        inputs_(width_),
        bars_(width_, INFINITY),
        next_release_(n_),
        releases_(std::bit_ceil(most_tenure_ + 2u), -1) {
    for (int i = 0; i < n_; ++i) {
      spins_[i] = spins[i];
      inputs_[i] = graph.input(i, [&](int j) { return spins[j]; });
      bars_[i] = 0;
    }
  }

  void step() {
    int& released = releases_[step_ % releases_.size()];
    for (; released >= 0; released = next_release_[released]) bars_[released] = 0;
    const uint64_t bits = key_.bits(step_);
    if (const int i = cheapest(uint32_t(bits)); i >= 0) {
      flip(i);
      bars_[i] = INFINITY;
      const uint64_t tenure = 1 + ((bits >> 32) * most_tenure_ >> 32);
      next_release_[i] = std::exchange(releases_[(step_ + tenure + 1) % releases_.size()], i);
    }
    ++step_;
  }

  void keep_if_lowest() {
    if (!(excess_ < 0)) return;
    excess_ = 0;
    std::ranges::copy_n(spins_.begin(), n_, lowest_spins_);
  }

 private:
  Doubles costs_at(int j) const {
    return load<Doubles>(&spins_[j]) * load<Doubles>(&inputs_[j]) + load<Doubles>(&bars_[j]);
  }

  // The free spin whose flip costs least, or -1. Ties go to the first after a random place.
  int cheapest(uint32_t draw) const {
    constexpr auto smaller = [](auto a, auto b) { return a < b ? a : b; };
    Doubles parts[4];
    for (Doubles& part : parts) part = Doubles{} + INFINITY;
    for (int j = 0; j < width_; j += 4 * kDoubleLanes) {
      for (int k = 0; k < 4; ++k) parts[k] = smaller(costs_at(j + k * kDoubleLanes), parts[k]);
    }
    const Doubles lanes = smaller(smaller(parts[0], parts[1]), smaller(parts[2], parts[3]));
    double least = INFINITY;
    for (int lane = 0; lane < kDoubleLanes; ++lane) least = smaller(lanes[lane], least);
    if (least == INFINITY) return -1;
    const int n_vectors = width_ / kDoubleLanes;
    for (int j = int(uint64_t(draw) * n_vectors >> 32) * kDoubleLanes;;) {
      if (const unsigned found = bit_mask(Ints(costs_at(j) == least))) {
        return j + (draw & 1 ? std::countr_zero(found) : int(std::bit_width(found)) - 1) / 2;
      }
      if ((j += kDoubleLanes) == width_) j = 0;
    }
  }

  void flip(int i) {
    const double cost = 2 * spins_[i] * inputs_[i], change = -2 * spins_[i];
    if (cost > 0) keep_if_lowest();
    excess_ += cost;
    spins_[i] += change;
    double* __restrict inputs = inputs_.data();
    if (rows_.empty()) {
      for (auto [j, coupling] : graph_.links_of(i)) inputs[j] += coupling * change;
    } else {
      const double* row = &rows_[int64_t(i) * width_];
      for (int j = 0, width = width_; j < width; ++j) inputs[j] += row[j] * change;
    }
  }

  const SpinGraph& graph_;
  std::span<const double> rows_;
  int n_, width_, most_tenure_;
  Key key_;
  uint64_t step_ = 0;
  int8_t* lowest_spins_;
  double excess_ = 0;                          // of the energy over that of lowest_spins_
  std::vector<double> spins_, inputs_, bars_;  // a bar is infinite while its spin may not flip
  std::vector<int> next_release_, releases_;   // a list of the spins freed at each coming step
};

}  // namespace

void descend(const Context& context, const SpinGraph& graph, int8_t* spins, int64_t count) {
  std::vector<double> ties(graph.size());
  for (int i = 0; i < graph.size(); ++i) ties[i] = SpinGraph::kTie * graph.bound(i);
  parallel_for(context, count, 10.0 * count * (graph.links.size() + graph.size()),
               [&](int64_t r, int) { descend_from(graph, ties, spins + r * graph.size()); });
}

void write_flip_costs(const SpinGraph& graph, const int8_t* spins, double* costs,
                      double* barriers) {
  for (int i = 0; i < graph.size(); ++i) {
    const double half = spins[i] * graph.input(i, [&](int j) { return spins[j]; });
    costs[i] = half > 4 * SpinGraph::kTie * graph.bound(i) ? 2 * half : 0;
  }
  for (int i = 0; i < graph.size(); ++i) {
    double paid = 0, saved = 0;
    for (auto [j, coupling] : graph.links_of(i)) {
      const double saving = 4 * coupling * (spins[i] * spins[j]);
      const double is_worth = (costs[j] > 0) & (costs[j] < saving);
      paid += is_worth * costs[j];
      saved += is_worth * saving;
    }
    barriers[i] = std::min(costs[i], paid + std::max(costs[i] - saved, 0.0));
  }
}

void tabu_search(const Context& context, const SpinGraph& graph, int8_t* spins,
                 std::span<const int32_t> tenures, double seconds, uint64_t seed) {
  const double deadline = now() + seconds;
  const int64_t n = graph.size(), width = padded(int(n)), count = tenures.size();
  std::vector<double> rows(int64_t(graph.links.size()) > n * n / 6 ? n * width : 0);
  for (int i = 0; i < n && !rows.empty(); ++i) {
    for (auto [j, coupling] : graph.links_of(i)) rows[i * width + j] = coupling;
  }
  const int64_t steps_per_glance = 1 + 20'000 / width;  // at the clock
  for (int64_t first = 0; first < count; first += context.n_threads) {
    const double began = now();
    const double end =
        began + (deadline - began) / ceil_div<int64_t>(count - first, context.n_threads);
    const int64_t n_walks = std::min<int64_t>(context.n_threads, count - first);
    parallel_for(context, n_walks, INFINITY, [&](int64_t k, int) {
      const int64_t r = first + k;
      TabuWalk walk(graph, rows, spins + r * n, tenures[r], Key(seed)(r));
      do {
        for (int64_t step = 0; step < steps_per_glance; ++step) walk.step();
      } while (now() < end);
      walk.keep_if_lowest();
    });
    context.poll();
  }
}

}  // namespace boltz
