// A block's states seen by columns, at a cost that follows its entries.
#pragma once

#include <utility>

#include "rbm/batch.hpp"

namespace boltz {

// Finds the parts of rows that lie in a range of units. A thread mostly goes on to the next range,
// so this remembers where each part ended: a search would wait for one cache line after another.
class RowCursors {
 public:
  // Calls visit(row number, entries from the range's begin on), which returns how many of those lie
  // in the range. The rows are numbered from `first`.
  template <class Visit>
  void for_each_row(std::span<const Row> rows, int first, Range range, Visit visit) {
    if (ends_.size() < first + rows.size()) ends_.resize(first + rows.size());
    size_t* ends = ends_.data() + first;
    for (size_t r = 0; r < rows.size(); ++r) {
      if (const size_t k = r + 3; k < rows.size() && ends[k] < rows[k].size())
        prefetch(reinterpret_cast<const float*>(&rows[k][ends[k]]), 48);
      const Row& row = rows[r];
      size_t begin = range.begin ? std::min(ends[r], row.size()) : 0;
      const auto is_before = [&](size_t k, int unit) {
        return k < row.size() && row[k].index < unit;
      };
      if (is_before(begin, range.begin) || (begin && !is_before(begin - 1, range.begin)))
        begin = std::ranges::lower_bound(row, range.begin, {}, &Entry::index) - row.begin();
      ends[r] = begin + visit(first + int(r), std::span(row).subspan(begin));
    }
  }

 private:
  std::vector<size_t> ends_;
};

// Sorts (row, value) entries by unit, within a range of units: reset, add, sort, then read. Each
// unit has a list for each kind of entry.
template <int kKinds = 1>
class ColumnIndex {
 public:
  struct Added {
    int unit;
    Entry entry;
  };

  // Its lists keep the order in which their entries were added.
  struct Column {
    int unit;
    uint32_t starts[kKinds + 1];
  };

  void reset(Range range) {
    range_ = range;
    n_added_ = 0;
    if (counts_.size() >= size_t(range.size()) * kKinds) return;
    counts_.resize(size_t(range.size()) * kKinds);
    is_used_.resize(ceil_div(range.size(), 64) * 64);
  }

  // Adds make(k) for each k below n.
  template <class Make>
  void add(int kind, size_t n, Make make) {
    Slotted* added = room_for(n);
    n_added_ += n;
    const int begin = range_.begin;
    for (size_t k = 0; k < n; ++k) {
      const auto [unit, entry] = make(k);
      added[k] = {unsigned(unit - begin) * kKinds + kind, entry};
    }
  }

  // Adds the entries of these rows that lie in the range. The rows are numbered from `first`.
  void add(int kind, std::span<const Row> rows, int first) {
    cursors_[kind].for_each_row(
        rows, first, range_, [&, range = range_](int r, std::span<const Entry> rest) {
          Slotted* added = room_for(std::min<size_t>(rest.size(), range.size()));
          size_t n = 0;
          for (; n < rest.size() && rest[n].index < range.end; ++n)
            added[n] = {unsigned(rest[n].index - range.begin) * kKinds + kind, {r, rest[n].value}};
          n_added_ += n;
          return n;
        });
  }

  // The units that have entries, ascending. A counting sort, which finds them through the flags.
  std::span<const Column> sort() {
    columns_.resize(std::max(columns_.size(), std::min<size_t>(n_added_, range_.size())));
    sorted_.resize(added_.size());
    Column* end = columns_.data();
    uint32_t *counts = counts_.data(), start = 0;
    const int begin = range_.begin;
    Flag* is_used = is_used_.data();
    for (const Slotted& added : std::span(added_.data(), n_added_)) {
      ++counts[added.slot];
      is_used[added.slot / kKinds] = Flag::kSet;
    }
    for (int word = 0, n = ceil_div(range_.size(), 64); word < n; ++word) {
      for_each_bit(take_flags(&is_used_[word * 64]), [&](int bit) {
        const unsigned place = word * 64 + bit;
        end->unit = begin + int(place);
        for (int kind = 0; kind < kKinds; ++kind)
          start += std::exchange(counts[place * kKinds + kind], end->starts[kind] = start);
        end++->starts[kKinds] = start;
      });
    }
    Entry* sorted = sorted_.data();
    for (const auto& [slot, entry] : std::span(added_.data(), n_added_))
      sorted[counts[slot]++] = entry;
    const std::span<const Column> columns(columns_.data(), end);
    for (const Column& column : columns)
      std::fill_n(counts + size_t(column.unit - begin) * kKinds, kKinds, 0);
    return columns;
  }

  std::span<const Entry> entries(const Column& column, int kind = 0) const {
    return {sorted_.data() + column.starts[kind], sorted_.data() + column.starts[kind + 1]};
  }

 private:
  enum class Flag : uint8_t { kClear, kSet };

  // Clears 64 flags, and returns them as bits.
  static uint64_t take_flags(Flag* flags) {
    uint64_t bits = 0;
    for (int k = 0; k < 64; k += 8)
      bits |= load<uint64_t>(flags + k) * 0x0102040810204080 >> 56 << k;
    std::memset(flags, 0, 64);
    return bits;
  }

  struct Slotted {
    unsigned slot;
    Entry entry;
  };

  Slotted* room_for(size_t n) {
    if (added_.size() < n_added_ + n) added_.resize((n_added_ + n) * 5 / 4);
    return added_.data() + n_added_;
  }

  Range range_{};
  RowCursors cursors_[kKinds];
  size_t n_added_ = 0;
  std::vector<Slotted> added_;
  std::vector<uint32_t> counts_;  // by unit and kind
  std::vector<Flag> is_used_;
  std::vector<Column> columns_;
  Row sorted_;
};

}  // namespace boltz
