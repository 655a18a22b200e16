#include "boltzmann/block.hpp"

namespace boltz::boltzmann {
namespace {

// N vectors from each row that a band lists.
struct BandRows {
  char* slab;
  const uint32_t *offset, *end;

  float* operator[](int k) const { return reinterpret_cast<float*>(slab + offset[k]); }
};

}  // namespace

// Calls visit<N>(rows, the state's own N vectors), and fetches the rows of the next band meanwhile.
[[gnu::always_inline]] inline void Block::for_each_band(DenseView slab, DenseView own,
                                                        auto visit) const {
  const int n = int(selected.size()), *states = selected.data(), *lengths = lengths_.data();
  const int64_t band_size = lengths_.size() * kBand, n_bands = n ? offsets_.size() / band_size : 0;
  for_each_slice(int(slab.stride / kLanes), [&]<int N>(int v) __attribute__((always_inline)) {
    char* first_row = reinterpret_cast<char*>(slab.data + v * kLanes);
    for (int band = 0; band < n_bands; ++band) {
      const uint32_t* offsets = offsets_.data() + band * band_size;
      uintptr_t ahead = uintptr_t(slab.data) + (band + 1) * band_bytes_;
      for (int m = 0; m < n; ++m, ahead += band_bytes_ ? 128 : 0) {
        __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, 2);
        __builtin_prefetch(reinterpret_cast<const void*>(ahead + 64), 0, 2);
        const int length = std::min(kBand, lengths[states[m]] - band * kBand);
        if (length <= 0) continue;
        const uint32_t* first = offsets + states[m] * kBand;
        visit.template operator()<N>(BandRows{first_row, first, first + length},
                                     own[m] + v * kLanes);
      }
    }
  });
}

void Block::gather(DenseView slab, DenseView sums) const {
  for_each_band(slab, sums, []<int N>(BandRows rows, float* own) __attribute__((always_inline)) {
    Floats totals[N];
#pragma GCC unroll 8
    for (int k = 0; k < N; ++k) totals[k] = load(own + k * kLanes);
    // In fours, or each addition would wait for the last.
    for (; rows.end - rows.offset >= 4; rows.offset += 4) {
#pragma GCC unroll 8
      for (int k = 0; k < N; ++k) {
        const auto term = [&](int i) { return load(rows[i] + k * kLanes); };
        totals[k] += term(0) + term(1) + term(2) + term(3);
      }
    }
    for (; rows.offset < rows.end; ++rows.offset) {
#pragma GCC unroll 8
      for (int k = 0; k < N; ++k) totals[k] += load(rows[0] + k * kLanes);
    }
#pragma GCC unroll 8
    for (int k = 0; k < N; ++k) store(own + k * kLanes, totals[k]);
  });
}

void Block::scatter(DenseView terms, DenseView slab) const {
  for_each_band(slab, terms, []<int N>(BandRows rows, float* own) __attribute__((always_inline)) {
    Floats term[N];
#pragma GCC unroll 8
    for (int k = 0; k < N; ++k) term[k] = load(own + k * kLanes);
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
