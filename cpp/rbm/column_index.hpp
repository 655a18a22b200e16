// A block's states seen by columns, at a cost that follows its entries and not its width.
#pragma once

#include <utility>

#include "rbm/batch.hpp"

namespace boltz {

// Cuts the block between sites, into a few ranges a thread with about equal parts of the entries.
inline std::vector<Range> balanced_ranges(const Context& context, const Block& block,
                                          const States& states) {
  constexpr int kSamples = 16;  // for each range
  const int n = context.n_threads == 1 ? 1 : 4 * context.n_threads;
  std::vector<int> sample;
  for (int k = 0; k < n * kSamples; ++k) {
    const Row& row = states.rows[k % states.size()];
    if (!row.empty()) sample.push_back(row[row.size() * k / (n * kSamples)].index);
  }
  std::ranges::sort(sample);
  std::vector<Range> ranges = {{0, block.size}};
  for (int k = 1; k < n && !sample.empty(); ++k) {
    const int cut = ranges.back().end = block.site(sample[sample.size() * k / n]).begin;
    ranges.push_back({cut, block.size});
  }
  return ranges;
}

// Sorts (row, value) entries by unit, within a range of units: reset, add, sort, then read.
class ColumnIndex {
 public:
  void reset(Range range) {
    begin_ = range.begin;
    n_added_ = 0;
    if (int(counts_.size()) >= range.size()) return;
    counts_.resize(range.size());
    used_.resize(ceil_div(range.size(), 64));
    used_words_.resize(ceil_div(range.size(), 64 * 64));
  }

  void add(int unit, Entry entry) {
    if (n_added_ == added_.size()) added_.resize(2 * n_added_ + 1024);
    const unsigned k = unit - begin_;
    added_[n_added_++] = {k, entry};
    ++counts_[k];
    used_[k / 64] |= uint64_t(1) << k % 64;
    used_words_[k / 4096] |= uint64_t(1) << k / 64 % 64;
  }

  // Adds the first n rows of the states, numbered from `first`.
  void add(const States& states, int n, int first, Range range) {
    for (int r = 0; r < n; ++r) {
      for (const auto [i, value] : within(states.rows[r], range)) add(i, {first + r, value});
    }
  }

  size_t size() const { return n_added_; }

  // A unit and its entries, in the order they were added.
  struct Column {
    int unit;
    std::span<const Entry> entries;
  };

  // The units that have entries, ascending. A counting sort, which finds them through the bits.
  std::span<const Column> sort() {
    columns_.clear();
    sorted_.resize(added_.size());
    size_t start = 0;
    for (size_t top = 0; top < used_words_.size(); ++top) {
      for_each_bit(std::exchange(used_words_[top], 0), [&](int bit) {
        const int word = int(top) * 64 + bit;
        for_each_bit(std::exchange(used_[word], 0), [&](int k) {
          const size_t count = std::exchange(counts_[word * 64 + k], start);
          columns_.push_back({begin_ + word * 64 + k, {&sorted_[start], count}});
          start += count;
        });
      });
    }
    for (const auto& [k, entry] : std::span(added_.data(), n_added_)) sorted_[counts_[k]++] = entry;
    for (const Column& column : columns_) counts_[column.unit - begin_] = 0;
    return columns_;
  }

 private:
  struct Added {
    unsigned unit;
    Entry entry;
  };

  int begin_ = 0;
  size_t n_added_ = 0;
  std::vector<Added> added_;
  std::vector<uint32_t> counts_;
  std::vector<uint64_t> used_, used_words_;  // a bit for each unit, and one for each word of those
  std::vector<Column> columns_;
  Row sorted_;
};

}  // namespace boltz
