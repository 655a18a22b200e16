#include "rbm/ranking.hpp"

#include <array>
#include <stdexcept>

#include "core/math.hpp"

namespace boltz {
namespace {

constexpr int kUsersInTask = 8;  // they share each fetch of an item's vectors

using ItemLanes = std::array<int64_t, kLanes>;

Floats pair_inputs(const Scoring& scoring, int64_t user, const ItemLanes& items, int level) {
  const int64_t own = scoring.users.row(user, level);
  const float* theirs[kLanes];
  Floats bias{}, products[kLanes] = {};
  for (int lane = 0; lane < kLanes; ++lane) {
    const int64_t row = scoring.items.row(items[lane], level);
    theirs[lane] = scoring.items.vectors[row];
    bias[lane] = scoring.items.bias[row];
  }
  for (int j = 0; j < scoring.users.vectors.stride; j += kLanes) {
    const Floats x = load(scoring.users.vectors[own] + j);
#pragma GCC unroll 16
    for (int lane = 0; lane < kLanes; ++lane) products[lane] += x * load(theirs[lane] + j);
  }
  return sums(products) + (bias + scoring.users.bias[own]);
}

// Never inlined, so that every caller gets the same roundings.
[[gnu::noinline]] Floats lane_scores(const Scoring& scoring, int64_t user, const ItemLanes& items) {
  Floats highest = pair_inputs(scoring, user, items, 0);
  if (scoring.levels.size() == 1) return highest;
  // Both sums are in units of e^highest.
  Floats mass = broadcast(1), moment = broadcast(scoring.levels[0]);
  Floats zero_if_finite = 0.f * highest;  // exp() would hide a NaN
  for (int level = 1; level < int(scoring.levels.size()); ++level) {
    const Floats input = pair_inputs(scoring, user, items, level), top = max(highest, input);
    const Floats kept = exp(highest - top), added = exp(input - top);
    mass = mass * kept + added;
    moment = moment * kept + added * scoring.levels[level];
    highest = top;
    zero_if_finite *= input;
  }
  return moment / mass + zero_if_finite;
}

double lane_cycles(const Scoring& scoring) {
  return double(scoring.levels.size()) * double(scoring.users.vectors.stride + 50);
}

// The best n items that a user has not seen, of those that are offered by rising number.
class Shortlist {
 public:
  Shortlist(const Matrix& seen, int64_t user, int n) : n_(n) { seen.read_row(user, seen_); }

  void offer(Entry item) {
    if (heap_.size() == n_ && item.value <= heap_.front().value) return;
    if (std::isnan(item.value)) throw std::invalid_argument("the model's weights are not finite");
    if (std::ranges::binary_search(seen_, item.index, {}, &Entry::index)) return;
    if (heap_.size() == n_) {
      std::ranges::pop_heap(heap_, is_better);
      heap_.pop_back();
    }
    heap_.push_back(item);
    std::ranges::push_heap(heap_, is_better);
  }

  void write(int32_t* out) {
    std::ranges::sort_heap(heap_, is_better);
    std::fill(std::ranges::transform(heap_, out, &Entry::index).out, out + n_, kNoItem);
  }

 private:
  static bool is_better(Entry a, Entry b) {
    return a.value != b.value ? a.value > b.value : a.index < b.index;
  }

  size_t n_;
  Row seen_;
  std::vector<Entry> heap_;  // the worst is in front
};

// Calls body(begin, end) for slices that cover n things, and polls every few milliseconds.
template <class Body>
void for_each_polled_slice(const Context& context, int64_t n, int slice, double cycles_each,
                           Body body) {
  const int64_t wave = int64_t(1 + 2e7 / (slice * cycles_each + 1)) * slice * context.n_threads;
  for (int64_t first = 0; first < n; first += wave) {
    const int64_t size = std::min(wave, n - first);
    parallel_for(context, ceil_div<int64_t>(size, slice), double(size) * cycles_each,
                 [&](int64_t task, int) {
                   const int64_t begin = first + task * slice;
                   body(begin, std::min(begin + slice, n));
                 });
    context.poll();
  }
}

}  // namespace

void pair_scores(const Context& context, const Scoring& scoring, std::span<const int64_t> users,
                 std::span<const int64_t> items, float* out) {
  const auto score_pairs = [&](int64_t begin, int64_t end) {
    ItemLanes lanes;
    for (int64_t k = begin; k < end; ++k) {
      lanes.fill(items[k]);
      out[k] = lane_scores(scoring, users[k], lanes)[items[k] % kLanes];
    }
  };
  for_each_polled_slice(context, users.size(), 256, lane_cycles(scoring), score_pairs);
}

void best_items(const Context& context, const Scoring& scoring, const Matrix& seen, int n,
                int32_t* out) {
  const int64_t n_items = scoring.items.size;
  const auto rank_users = [&](int64_t begin, int64_t end) {
    std::vector<Shortlist> lists;
    for (int64_t user = begin; user < end; ++user) lists.emplace_back(seen, user, n);
    for (int64_t first = 0; first < n_items; first += kLanes) {
      const int n_lanes = int(std::min<int64_t>(kLanes, n_items - first));
      ItemLanes items;
      for (int lane = 0; lane < kLanes; ++lane) items[lane] = first + std::min(lane, n_lanes - 1);
      for (int64_t user = begin; user < end; ++user) {
        const Floats scores = lane_scores(scoring, user, items);
        for (int lane = 0; lane < n_lanes; ++lane)
          lists[user - begin].offer({int32_t(items[lane]), scores[lane]});
      }
    }
    for (int64_t user = begin; user < end; ++user) lists[user - begin].write(out + user * n);
  };
  const double cycles = lane_cycles(scoring) * double(n_items) / kLanes;
  for_each_polled_slice(context, scoring.users.size, kUsersInTask, cycles, rank_users);
}

}  // namespace boltz
