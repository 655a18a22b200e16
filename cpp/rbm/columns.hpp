// A batch seen by columns, at a cost that follows its entries and not its width.
#pragma once

#include <utility>

#include "rbm/batch.hpp"

namespace boltz {

// The part of a row that lies in a range of units.
inline std::span<const Entry> within(const Row& row, Range range) {
  const auto begin = std::ranges::lower_bound(row, range.begin, {}, &Entry::index);
  return {begin, std::ranges::lower_bound(begin, row.end(), range.end, {}, &Entry::index)};
}

// Cuts the layer between sites, into a few ranges a thread with about equal parts of the batch.
inline std::vector<Range> balanced_ranges(const Context& context, const Layer& layer,
                                          const Batch& batch) {
  constexpr int kSamples = 16;  // for each range
  const int n = context.n_threads == 1 ? 1 : 4 * context.n_threads;
  std::vector<int> sample;
  for (int k = 0; k < n * kSamples; ++k) {
    const Row& row = batch.rows[k % batch.size()];
    if (!row.empty()) sample.push_back(row[row.size() * k / (n * kSamples)].index);
  }
  std::ranges::sort(sample);
  std::vector<Range> ranges = {{0, layer.size}};
  for (int k = 1; k < n && !sample.empty(); ++k) {
    const int cut = ranges.back().end = layer.site(sample[sample.size() * k / n]).begin;
    ranges.push_back({cut, layer.size});
  }
  return ranges;
}

// Files (row, value) entries under the units of a range, as linked lists.
class ColumnIndex {
 public:
  // Every unit listed since the last reset must have been taken.
  void reset(Range range) {
    begin_ = range.begin;
    n_nodes_ = 0;
    if (int(heads_.size()) >= range.size()) return;
    heads_.resize(range.size(), -1);
    used_.resize(ceil_div(range.size(), 64));
    used_words_.resize(ceil_div(range.size(), 64 * 64));
  }

  void add(int unit, Entry entry) {
    if (n_nodes_ == nodes_.size()) nodes_.resize(2 * n_nodes_ + 1024);
    const unsigned k = unit - begin_;
    nodes_[n_nodes_] = {entry, heads_[k]};
    heads_[k] = int(n_nodes_++);
    used_[k / 64] |= uint64_t(1) << k % 64;
    used_words_[k / 4096] |= uint64_t(1) << k / 64 % 64;
  }

  // Adds the first n rows of a batch, numbered from `first`.
  void add(const Batch& batch, int n, int first, Range range) {
    for (int r = 0; r < n; ++r) {
      for (const auto [i, value] : within(batch.rows[r], range)) add(i, {first + r, value});
    }
  }

  // The units that have entries, ascending. Call it once, after the last add.
  std::span<const int> list_units() {
    units_.clear();
    column_.resize(std::max(column_.size(), n_nodes_));
    for (size_t top = 0; top < used_words_.size(); ++top) {
      for_each_bit(std::exchange(used_words_[top], 0), [&](int bit) {
        const int word = int(top) * 64 + bit;
        for_each_bit(std::exchange(used_[word], 0),
                     [&](int k) { units_.push_back(begin_ + word * 64 + k); });
      });
    }
    return units_;
  }

  // A unit's entries, the last added first. Valid until the next call.
  std::span<const Entry> take(int unit) {
    Entry* end = column_.data();
    for (int node = std::exchange(heads_[unit - begin_], -1); node >= 0; node = nodes_[node].next) {
      *end++ = nodes_[node].entry;
    }
    return {column_.data(), end};
  }

 private:
  struct Node {
    Entry entry;
    int next;
  };

  int begin_ = 0;
  size_t n_nodes_ = 0;
  std::vector<Node> nodes_;
  std::vector<int> heads_, units_;
  std::vector<uint64_t> used_, used_words_;  // a bit for each unit, and one for each word of those
  Row column_;
};

}  // namespace boltz
