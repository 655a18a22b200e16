#include "rbm/thinned.hpp"

namespace boltz {

// Standard exponential draws, made by the vector and handed out singly.
class ThinnedSampler::Exponentials {
 public:
  explicit Exponentials(Key key) : random_(key) {}

  float next() {
    if (left_ == 0) refill();
    return draws_[--left_];
  }

 private:
  [[gnu::noinline]] void refill() {
    for (; left_ < int(std::size(draws_)); left_ += kLanes)
      store(draws_ + left_, random_.exponential());
  }

  Random random_;
  float draws_[256];
  int left_ = 0;
};

ThinnedSampler::ThinnedSampler(const Context& context, const Block& block,
                               std::span<const float> hazards)
    : context_(context),
      block_(block),
      cumulative_(block.size + 1),
      log_rates_(block.size),
      scratch_(context) {
  for (int i = 0; i < block.size; ++i) cumulative_[i + 1] = cumulative_[i] + hazards[i];
  for_each_row(context, block.size, 50,
               [&](int i, int) { log_rates_[i] = std::log(-std::expm1(-hazards[i])); });
}

// Strips hold equal shares of the hazard.
Range ThinnedSampler::strip_range(int strip, int n_strips) const {
  const auto cut = [&](int k) {
    const auto at = std::ranges::lower_bound(cumulative_, cumulative_.back() * k / n_strips);
    return k == n_strips ? block_.size : int(at - cumulative_.begin());
  };
  return {cut(strip), cut(strip + 1)};
}

// Lay the pairs (unit, chain) end to end, each as long as the unit's hazard. A Poisson process
// along that line hits each pair, independently, with probability q.
void ThinnedSampler::add_looks(Range range, int n_chains, Exponentials& draws,
                               ColumnIndex& index) const {
  const double* edges = cumulative_.data();
  const double gap = 1.0 / n_chains;
  int unit = range.begin;
  for (double x = edges[unit]; (x += gap * draws.next()) < edges[range.end];) {
    while (edges[unit + 1] <= x) {  // gallop, so that a long skip is not a scan
      int leap = 1;
      while (unit + 2 * leap < range.end && edges[unit + 2 * leap] <= x) leap *= 2;
      unit += leap;
    }
    const int chain = int((x - edges[unit]) / (edges[unit + 1] - edges[unit]) * n_chains);
    index.add(unit, {std::min(chain, n_chains - 1), 0});
  }
}

// Units are visited in order, once for all chains, so each row of weights is fetched once. The
// outcome of a test is a coin toss to the branch predictor, so the loop does not branch on it.
void ThinnedSampler::sample(Condition condition, Key key, States& visible) {
  const int n = visible.size(), width = block_.width();
  const double n_looks = cumulative_.back() * n;
  const int n_strips = int(std::clamp(std::sqrt(n_looks / 64), 1.0, 64.0));
  strips_.reset(n_strips, n);
  drift_inputs(context_, block_, condition.hidden, drift_);
  bits_.pack(context_, condition.hidden);
  const auto task = [&](int strip, int worker) {
    auto& [index, last_unit, on] = scratch_[worker];
    const Range range = strip_range(strip, n_strips);
    Exponentials draws(key(strip));
    index.reset(range);
    index.add(visible, n, 0, range);  // added first, a unit that is on hides a look at it
    add_looks(range, n, draws, index);
    last_unit.assign(n, -1);
    on.resize(index.size());
    size_t n_on = 0;
    const auto columns = index.sort();
    for (size_t k = 0; k < columns.size(); ++k) {
      const int i = columns[k].unit;
      if (k + 1 < columns.size()) prefetch(block_.weights[columns[k + 1].unit], width);
      if (block_.descent) block_.descent->refresh(i);
      const float* w = block_.weights[i];
      const float bias = block_.bias[i], share = block_.drift ? block_.drift_shares[i] : 0;
      for (const auto [chain, was_on] : columns[k].entries) {
        if (std::exchange(last_unit[chain], i) == i) continue;
        float a = bias + share * drift_[chain] + bits_.dot(chain, w);
        if (!condition.betas.empty()) a = tempered(block_, i, a, condition.betas[chain]);
        // Minus an exponential draw is the logarithm of a uniform one.
        on[n_on] = {chain, i};
        n_on += a - log_rates_[i] > (2 * was_on - 1) * draws.next();
      }
    }
    for (const auto& [chain, i] : std::span(on.data(), n_on))
      strips_[{strip, chain}].push_back({i, 1});
  };
  parallel_for(context_, n_strips, (n_looks + visible.n_entries) * (40 + width / 8), task);
  strips_.join(context_, block_, visible);
}

}  // namespace boltz
