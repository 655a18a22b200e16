// Cuts work into shards that take equally long. No result depends on the cuts, so they may follow
// the clock.
#pragma once

#include <numeric>

#include "rbm/batch.hpp"

namespace boltz {

class Balance {
 public:
  // Moves the cuts halfway to where the last times suggest. Each shard spreads its time evenly.
  void recut(int n_shards) {
    const double total = std::accumulate(seconds_.begin(), seconds_.end(), 0.0);
    const std::vector<double> old = cuts_;
    cuts_.resize(n_shards + 1);
    double passed = 0;
    for (int k = 0, shard = 0; k <= n_shards; ++k) {
      cuts_[k] = double(k) / n_shards;
      if (old.size() != cuts_.size() || total <= 0 || k == 0 || k == n_shards) continue;
      const double wanted = total * cuts_[k];
      while (passed + seconds_[shard] < wanted) passed += seconds_[shard++];
      cuts_[k] =
          (old[k] + std::lerp(old[shard], old[shard + 1], (wanted - passed) / seconds_[shard])) / 2;
    }
    seconds_.assign(n_shards, 0);
  }

  // Of so many pieces. If those are few, they are shared evenly.
  Range shard(int k, int n_pieces) const {
    const int n = int(seconds_.size());
    if (n_pieces < 4 * n) return part_of(n_pieces, k, n);
    return {int(std::lround(cuts_[k] * n_pieces)), int(std::lround(cuts_[k + 1] * n_pieces))};
  }

  void record(int k, double seconds) { seconds_[k] = seconds; }

 private:
  std::vector<double> cuts_, seconds_;
};

}  // namespace boltz
