// The states of the units, for a batch of rows or chains.
#pragma once

#include "core/parallel.hpp"
#include "rbm/network.hpp"

namespace boltz {

// Calls body(row, worker) for each row. `cycles` estimates the cost of one.
template <class Body>
void for_each_row(const Context& context, int n_rows, double cycles, Body body) {
  const int run = std::clamp(n_rows / (4 * context.n_threads), 1, 64);
  parallel_for(context, ceil_div(n_rows, run), n_rows * cycles, [&](int task, int worker) {
    for (int r = task * run; r < std::min(n_rows, (task + 1) * run); ++r) body(r, worker);
  });
}

// The same for rows that can be slow, so that interrupts are answered after every few.
template <class Body>
void for_each_slow_row(const Context& context, int n_rows, double cycles, Body body) {
  const int run = std::max(2 * context.n_threads, int(1e7 / cycles));
  for (int begin = 0; begin < n_rows; begin += run) {
    for_each_row(context, std::min(run, n_rows - begin), cycles,
                 [&](int k, int worker) { body(begin + k, worker); });
    context.poll();
  }
}

// Calls body(begin, end) for slices of `width` columns, over which it sums so many rows.
template <class Body>
void for_each_column_slice(const Context& context, int width, size_t n_rows, Body body) {
  parallel_for(context, ceil_div(width, kSlice), n_rows * (width / 4.), [&](int slice, int) {
    body(slice * kSlice, std::min(width, (slice + 1) * kSlice));
  });
}

// Calls body(first row, number of rows) over a long input, and answers interrupts in between.
template <class Body>
void for_each_chunk(const Context& context, int64_t n_rows, Body body) {
  constexpr int64_t kChunk = 256;
  for (int64_t first = 0; first < n_rows; first += kChunk) {
    body(first, int(std::min(kChunk, n_rows - first)));
    context.poll();
  }
}

// Part k of n_parts equal ones.
inline Range part_of(int64_t size, int k, int n_parts) {
  return {int(size * k / n_parts), int(size * (k + 1) / n_parts)};
}

// The part of a row that lies in a range of units.
inline std::span<const Entry> within(const Row& row, Range range) {
  const auto begin = std::ranges::lower_bound(row, range.begin, {}, &Entry::index);
  return {begin, std::ranges::lower_bound(begin, row.end(), range.end, {}, &Entry::index)};
}

inline bool has_unit(const Row& row, int unit) { return !within(row, {unit, unit + 1}).empty(); }

// Fractions are from 0 to 1, and their non-zeros average a quarter or more. Fixed point can
// multiply by those. With smaller ones, it would round too many products to zero.
enum class Values { kBinary, kFractions, kAny };

// The states of one block, in its own numbering of units. Call finish() after changing `rows`.
struct States {
  std::vector<Row> rows;
  // The units of each row that were NaN, and so are not in `rows`. Empty unless the rows were
  // read. Only Holes sums over them: to all else, a group with no unit on is absent from its row.
  std::vector<Row> missing;

  int64_t n_entries = 0;
  Values values = Values::kBinary;
  std::vector<float> drift_shares;  // of each row: the sum of its units' shares
  bool is_dense = false;            // then `dense` holds the rows too, for matrix products
  Dense dense;

  int size() const { return int(rows.size()); }
  double mean_length() const { return double(n_entries) / std::max(1, size()); }

  // Makes n rows by write(r), which costs about so many cycles, and finishes them.
  template <class Write>
  void fill(const Context& context, const Block& block, int n, double cycles, Write write) {
    const double n_before = mean_length();
    rows.resize(n);
    drift_shares.resize(n);
    summaries_.resize(n);
    for_each_row(context, n, cycles + 4 * n_before, [&](int r, int) {
      write(r);
      summarize_row(block, r);
    });
    summarize(context, block);
  }

  void finish(const Context& context, const Block& block) {
    fill(context, block, size(), 0, [](int) {});
  }

 private:
  struct Summary {
    Values values;  // whatever their mean
    float sum;
  };

  void summarize_row(const Block& block, int r);
  void summarize(const Context& context, const Block& block);

  std::vector<Summary> summaries_;
};

// The class of a row whose label is missing.
inline constexpr int32_t kNoClass = -1;

// The whole visible layer, for a batch of rows or chains.
struct Batch {
  explicit Batch(const Network& net) : blocks(net.blocks.size()) {}

  std::vector<States> blocks;  // as the network's
  std::vector<float> weights;  // of the rows in training; empty when all are 1

  int size() const { return blocks[0].size(); }
  float weight(int r) const { return weights.empty() ? 1 : weights[r]; }
  float mean_weight() const;
  bool lacks_groups(const Network& net, int r) const;
  States& labels() { return blocks.back(); }
  const States& labels() const { return blocks.back(); }

  float drift_share(const Network& net, int r) const {
    float total = 0;
    for (int b = 0; b < net.n_feature_blocks(); ++b) total += blocks[b].drift_shares[r];
    return total;
  }

  // The terms of a row's energy that have neither a hidden unit nor a label.
  double feature_energy(const Network& net, int r) const {
    double total = 0;
    for (int b = 0; b < net.n_feature_blocks(); ++b)
      total += net.blocks[b].energy(blocks[b].rows[r]);
    return total;
  }

  // Reads rows [first, first + n) of X, or those that this part of `order` lists: their features,
  // and their label units if X has columns for them.
  void read(const Context& context, const Network& net, const Matrix& X, int64_t first, int n,
            const int64_t* order = nullptr);

  // Turns on the label units of each row's class.
  void set_classes(const Context& context, const Network& net, std::span<const int32_t> classes);

  // The features, as rows over all their columns, and back.
  std::vector<Row> joined_features(const Network& net) const;
  void split_features(const Context& context, const Network& net, const std::vector<Row>& rows);
};

// Hidden states, or their means.
class Hidden {
 public:
  Dense values;
  bool is_binary = false;  // true only for states that were sampled

  int size() const { return n_rows_; }

  // Leaves the values unspecified.
  void resize(int n_rows, int width) {
    values.resize(n_rows_ = n_rows, width);
    is_binary = false;
  }

  void set(int r, const Row& row) {
    std::fill_n(values[r], values.stride, 0.f);
    for (const auto [j, value] : row) values[r][j] = value;
  }

  void read(const Context& context, const Matrix& H, int width, int64_t first, int n);

 private:
  int n_rows_ = 0;
};

}  // namespace boltz
