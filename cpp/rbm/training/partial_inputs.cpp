#include "rbm/training/partial_inputs.hpp"

namespace boltz {

void PartialInputs::reset(int n_rows, int width) {
  n_vectors_ = width / kPadding;
  sums_.resize(n_rows, width);
  std::memset(sums_[0], 0, (sums_[n_rows] - sums_[0]) * sizeof(Shorts));
  room_.assign(n_rows, kMostShort);
  spilled_.resize(n_rows);
  for (std::vector<double>& row : spilled_) row.clear();
}

// Each round takes what the rows have room for. One slice of the weights stays in the nearest
// cache.
void PartialInputs::add(int first, std::span<std::span<const Entry>> lists, bool are_ones,
                        const RoundedRows& rounded, int first_unit) {
  const int n = int(lists.size()), peak = rounded.peak();
  for (bool is_left = true; std::exchange(is_left, false);) {
    taken_.clear();
    for (int k = 0; k < n; ++k) {
      std::span<const Entry>& list = lists[k];
      if (list.empty()) continue;
      int& room = room_[first + k];
      size_t size = list.size();
      if (int64_t(size) * peak > room) {
        make_room(first + k, peak);
        size = std::min<size_t>(size, room / peak);
        is_left |= size < list.size();
      }
      room -= int(size) * peak;
      taken_.push_back({sums_[first + k], list.first(size)});
      list = list.subspan(size);
    }
    for (int v = 0; v < n_vectors_; v += kShortSlice / kPadding) {
      const int end = std::min(n_vectors_, v + kShortSlice / kPadding);
      for (const auto& [row, entries] : taken_) {
        Shorts* sums = row;
        rounded.rows().add(
            entries, are_ones, first_unit, v, end, [sums](int k) { return sums[k]; },
            [sums](int k, Shorts total) { sums[k] = total; });
      }
    }
  }
}

// Weights of both signs cancel, so the sums are usually far below their bound.
void PartialInputs::make_room(int r, int needed) {
  Shorts *sums = sums_[r], peak{};
  for (int v = 0; v < n_vectors_; ++v) peak = larger(peak, larger(sums[v], -sums[v]));
  room_[r] = kMostShort - fold(larger(first_half(peak), second_half(peak)), larger);
  if (room_[r] >= std::max(needed, kMostShort / 4)) return;
  spilled_[r].resize(size_t(n_vectors_) * kPadding);
  for (int v = 0; v < n_vectors_; ++v) {
    widen(v * kPadding, std::exchange(sums[v], Shorts{}),
          [row = spilled_[r].data()](int j, Floats x) {
            for (int lane = 0; lane < kLanes; ++lane) row[j + lane] += x[lane];
          });
  }
  room_[r] = kMostShort;
}

Floats PartialInputs::with_spills(std::span<const PartialInputs* const> shares, int r, int j,
                                  Ints sums) {
  double totals[kLanes];
  for (int lane = 0; lane < kLanes; ++lane) totals[lane] = sums[lane];
  for (const PartialInputs* share : shares) {
    if (share->spilled_[r].empty()) continue;
    for (int lane = 0; lane < kLanes; ++lane) totals[lane] += share->spilled_[r][j + lane];
  }
  Floats rounded{};
  for (int lane = 0; lane < kLanes; ++lane) rounded[lane] = float(totals[lane]);
  return rounded;
}

}  // namespace boltz
