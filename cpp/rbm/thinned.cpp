#include "rbm/thinned.hpp"

namespace boltz {

void ThinnedSweep::draw(int unit, size_t n) {
  if (unit >= strip_end_) {
    while (unit >= strip_end_) strip_end_ = looks_->units_of({0, ++strip_ + 1}).end;
    random_ = Random(key_(strip_));
  }
  n_draws_ = ceil_div<size_t>(4 * n + 64, kLanes) * kLanes;
  draws_.resize(std::max(draws_.size(), n_draws_));
  Random random = random_;
  for (size_t k = 0; k < n_draws_; k += kLanes) store(&draws_[k], random.exponential());
  random_ = random;
}

void ThinnedSampler::sample(Condition condition, Key key, States& visible) {
  const int n = visible.size(), width = block_.width();
  const int n_shards = count_shards(context_, looks_.n_strips());
  rows_.reset(n_shards, n);
  bits_.pack(context_, condition.hidden);
  const auto task = [&](int shard, int worker) {
    auto& [index, sweep] = scratch_[worker];
    const Range strips = part_of(looks_.n_strips(), shard, n_shards);
    index.reset(looks_.units_of(strips));
    sweep.start(looks_, strips, visible, key, index, 0);
    const auto columns = index.sort();
    for (size_t k = 0; k < columns.size(); ++k) {
      const int i = columns[k].unit;
      if (k + 2 < columns.size()) prefetch(block_.weights[columns[k + 2].unit], width);
      sweep.weigh(block_, i, condition, index.entries(columns[k]), 0,
                  [&, w = block_.weights[i]](int chain) { return bits_.terms(chain, w); });
      if (sweep.is_due() || k + 1 == columns.size()) sweep.decide([](int, int) {});
    }
    sweep.finish(rows_, shard);
  };
  const double n_looks = looks_.per_chain() * n + visible.n_entries;
  parallel_for(context_, n_shards, n_looks * (40 + width / 8), task);
  rows_.join(context_, block_, visible);
}

}  // namespace boltz
