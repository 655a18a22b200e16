#include "boltzmann/block.hpp"

#include <numeric>

namespace boltz::boltzmann {
namespace {

// The rows of a band of a protein's sites fit in the first cache. A sum pays for each band that it
// starts, and so takes longer ones.
constexpr int kScatterBand = 16, kGatherBand = 48;

// The rows that a band lists, from some column on.
struct BandRows {
  char* slab;
  const uint32_t *offset, *end;

  float* operator[](int k) const { return reinterpret_cast<float*>(slab + offset[k]); }
};

}  // namespace

Block::Block(Sites sites, std::span<const Active> states)
    : selected(states.size()),
      lists_(states.size()),
      row_bytes_(sites.width() * sizeof(float)),
      last_row_(sites.n_units() * row_bytes_),
      site_bytes_(sites.n_states * row_bytes_) {
  std::iota(selected.begin(), selected.end(), 0);
  size_t longest = 0;
  for (const Active& active : states) longest = std::max(longest, active.size());
  reserve(longest);
  for (const int r : selected) assign(r, states[r]);
}

void Block::reserve(int64_t length) {
  capacity_ = 2 * length + kStep + 1;
  std::vector<uint32_t> offsets(capacity_ * lists_.size(), uint32_t(last_row_));
  for (int64_t first = 0; List& list : lists_) {
    std::copy(offsets_.begin() + list.begin, offsets_.begin() + list.end, &offsets[first]);
    list = {first, first + list.end - list.begin};
    first += capacity_;
  }
  offsets_.swap(offsets);
}

void Block::assign(int r, const Active& active) {
  if (std::ssize(active) + kStep > capacity_) reserve(active.size());
  clear(r);
  std::ranges::transform(active, &offsets_[lists_[r].begin],
                         [bytes = uint32_t(row_bytes_)](int unit) { return unit * bytes; });
  pad(lists_[r].end += active.size());
}

// Calls visit<N>(m, whether the band is the first, rows, their first column) for N vectors at a
// time. Potts states use most rows of a slab, so those of the next band are fetched meanwhile.
[[gnu::always_inline]] inline void Block::for_each_band(DenseView slab, int band,
                                                        auto visit) const {
  const int n = int(selected.size()), *states = selected.data();
  const List* lists = lists_.data();
  const uint32_t* offsets = offsets_.data();
  const int64_t band_bytes = std::min(band * site_bytes_, last_row_);
  const int n_lines =
      int(std::min<int64_t>(band / 8, ceil_div<int64_t>(band_bytes, 64 * kMostStates)));
  for_each_slice(int(slab.stride / kLanes), [&]<int N>(int v) __attribute__((always_inline)) {
    char* first_row = reinterpret_cast<char*>(slab.data + v * kLanes);
    for (int64_t first = 0, longest = 1; first < longest; first += band) {
      uintptr_t ahead = uintptr_t(slab.data) + first * site_bytes_ + band_bytes;
      for (int m = 0; m < n; ++m) {
        __builtin_prefetch(offsets + lists[states[std::min(m + 4, n - 1)]].begin + first);
        for (int k = 0; k < n_lines; ++k, ahead += 64)
          __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, 2);
        const auto [begin, end] = lists[states[m]];
        longest = std::max(longest, end - begin);
        if (first && begin + first >= end) continue;
        const BandRows rows{first_row, offsets + begin + first,
                            offsets + std::min(end, begin + first + band)};
        visit.template operator()<N>(m, first == 0, rows, v * kLanes);
      }
    }
  });
}

void Block::gather(DenseView slab, const float* start, DenseView sums) const {
  for_each_band(slab, kGatherBand,
                [=]<int N>(int m, bool is_first, BandRows rows, int j)
                    __attribute__((always_inline)) {
                      const float* before = (is_first ? start : sums[m]) + j;
                      Floats totals[N];
#pragma GCC unroll 8
                      for (int k = 0; k < N; ++k) totals[k] = load(before + k * kLanes);
                      for (; rows.offset < rows.end; rows.offset += kStep) {
#pragma GCC unroll 8
                        for (int k = 0; k < N; ++k) {
                          const auto term = [&](int i) { return load(rows[i] + k * kLanes); };
                          totals[k] += (term(0) + term(1)) + (term(2) + term(3));
                        }
                      }
#pragma GCC unroll 8
                      for (int k = 0; k < N; ++k) store(sums[m] + j + k * kLanes, totals[k]);
                    });
}

void Block::scatter(DenseView terms, DenseView slab) const {
  for_each_band(slab, kScatterBand,
                [=]<int N>(int m, bool, BandRows rows, int j) __attribute__((always_inline)) {
                  Floats term[N];
#pragma GCC unroll 8
                  for (int k = 0; k < N; ++k) term[k] = load(terms[m] + j + k * kLanes);
                  for (; rows.offset < rows.end; ++rows.offset) {
                    const auto add = add_to(rows[0]);
#pragma GCC unroll 8
                    for (int k = 0; k < N; ++k) add(k * kLanes, term[k]);
                  }
                });
}

std::vector<Block> blocks_of(const States& states) {
  std::vector<Block> blocks;
  for (int64_t first = 0; first < states.size(); first += Block::kMostStates) {
    const int64_t n = std::min(Block::kMostStates, states.size() - first);
    blocks.emplace_back(states.sites, std::span(states.rows).subspan(first, n));
  }
  return blocks;
}

}  // namespace boltz::boltzmann
