// A sparse product in which each dense row is used many times.
#pragma once

#include <algorithm>

#include "core/dense.hpp"

namespace boltz {

// Adding rows is bound by the cache that holds them, so this takes them in blocks that fit in the
// nearest one. The order of each sum, and so its rounding, is that of add_rows.
class BlockedProduct {
 public:
  // out[r][j] += the sum over lists[r] of value * rows[index][j], for j < width.
  // The width is at most kSlice, and each list ascends.
  void add(DenseView out, std::span<const Row> lists, DenseView rows, int n_rows, int width) {
    const int n_lists = int(lists.size());
    left_.assign(lists.begin(), lists.end());
    const int size = ceil_div(n_rows, ceil_div(n_rows, kMostRows));
    for (int first = 0; first < n_rows; first += size) {
      const int end = std::min(n_rows, first + size);
      const float* block = rows.stride == kSlice ? rows[first] : pack(rows, first, end, width);
      for (int r = 0; r < n_lists; ++r) {
        if (r + 1 < n_lists) {
          prefetch(out[r + 1], kSlice);
          prefetch(reinterpret_cast<const float*>(left_[r + 1].data()), 48);
        }
        if (end + r < n_rows) prefetch(rows[end + r], kSlice + 1);
        if (left_[r].empty() || left_[r].front().index >= end) continue;
        left_[r] = left_[r].subspan(add_block(out[r], left_[r], block, first, end, width));
      }
    }
  }

 private:
  static constexpr int kMostRows = 26 * 1024 / (kSlice * sizeof(float));

  // Rows a whole stride apart would compete for a few sets of the cache.
  const float* pack(DenseView rows, int first, int end, int width) {
    packed_.resize(kMostRows, kSlice);
    for (int i = first; i < end; ++i) {
      for (int j = 0; j < width; j += kLanes) store(packed_[i - first] + j, load(rows[i] + j));
    }
    return packed_.data;
  }

  // Returns how many entries lay in the block. Columns past the width are computed and dropped.
  static size_t add_block(float* out, std::span<const Entry> entries, const float* block, int first,
                          int end, int width) {
    Floats totals[kSlice / kLanes];
#pragma GCC unroll 8
    for (int j = 0; j < kSlice; j += kLanes)
      totals[j / kLanes] = j < width ? load(out + j) : Floats{};
    size_t k = 0;
    for (; k < entries.size() && entries[k].index < end; ++k) {
      const float* row = block + ptrdiff_t(entries[k].index - first) * kSlice;
#pragma GCC unroll 8
      for (int j = 0; j < kSlice; j += kLanes)
        totals[j / kLanes] += entries[k].value * load(row + j);
    }
#pragma GCC unroll 8
    for (int j = 0; j < kSlice; j += kLanes) {
      if (j < width) store(out + j, totals[j / kLanes]);
    }
    return k;
  }

  std::vector<std::span<const Entry>> left_;
  Dense packed_;
};

}  // namespace boltz
