#include "memory/willshaw.hpp"

#include <cmath>

#include "core/simd.hpp"

namespace boltz {
namespace {

using Bits = std::vector<uint64_t>;

constexpr int64_t kRowsPerPoll = 64;

// Keeps the candidates that are also in `mask`, unless that would leave none.
bool keep_common(Bits& candidates, const uint64_t* mask) {
  uint64_t any = 0;
  for (size_t w = 0; w < candidates.size(); ++w) any |= candidates[w] & mask[w];
  for (size_t w = 0; any && w < candidates.size(); ++w) candidates[w] &= mask[w];
  return any;
}

// Each output's number of links to a cue. Plane p holds bit p of every sum.
class Sums {
 public:
  Sums(BitRows<const uint64_t> memory, const Row& cue)
      : planes_(std::bit_width(cue.size()), Bits(memory.n_words)), n_words_(memory.n_words) {
    const size_t n = n_words_;
    Bits carry(n);
    for (Entry unit : cue) {
      std::copy_n(memory[unit.index], n, carry.begin());
      for (Bits& plane : planes_) {
        for (size_t w = 0; w < n; ++w) {
          plane[w] ^= carry[w];
          carry[w] &= ~plane[w];
        }
      }
    }
  }

  // The outputs whose sum reaches `level`, which must fit the planes. A higher bit that differs
  // overrules the lower ones.
  Bits at_least(int64_t level) const {
    Bits reached(n_words_, ~uint64_t(0));
    for (const Bits& plane : planes_) {
      for (size_t w = 0; w < reached.size(); ++w) {
        reached[w] = level & 1 ? reached[w] & plane[w] : reached[w] | plane[w];
      }
      level >>= 1;
    }
    return reached;
  }

  // The highest level that `rank` outputs reach.
  int64_t nth_highest(int64_t rank) const {
    int64_t level = 0;
    for (int64_t bit = (int64_t(1) << planes_.size()) / 2; bit > 0; bit /= 2) {
      if (count_ones(at_least(level | bit)) >= rank) level |= bit;
    }
    return level;
  }

 private:
  std::vector<Bits> planes_;
  size_t n_words_;
};

// Rounding must not ask for one link more: 0.28 * 25 is above 7, as is float32's 0.07 * 100.
int64_t links_needed(double share, size_t n_units) {
  return int64_t(std::ceil(share * double(n_units) * (1 - 0x1p-23)));
}

Bits winners(BitRows<const uint64_t> memory, const Row& cue, Firing firing) {
  if (cue.empty()) return {};
  if (firing.share > 0) return Sums(memory, cue).at_least(links_needed(firing.share, cue.size()));
  // Part of a stored pattern needs no counting: some outputs are linked to every one of its units.
  Bits linked(memory.n_words, ~uint64_t(0));
  const auto keeps_some = [&](Entry unit) { return keep_common(linked, memory[unit.index]); };
  if (std::all_of(cue.begin(), cue.end(), keeps_some) && count_ones(linked) >= firing.n_winners) {
    return linked;
  }
  const Sums sums(memory, cue);
  return sums.at_least(std::max<int64_t>(1, sums.nth_highest(firing.n_winners)));
}

}  // namespace

void store_pairs(const Context& context, BitRows<uint64_t> memory, const Matrix& x, const Matrix& y,
                 RowRange rows) {
  const int64_t n = memory.n_words, n_shares = context.n_threads;
  std::vector<Row> inputs(kRowsPerPoll);
  std::vector<Bits> outputs(kRowsPerPoll);
  for (int64_t begin = rows.begin; begin < rows.end; begin += kRowsPerPoll) {
    const int64_t count = std::min(kRowsPerPoll, rows.end - begin);
    const double work = 100.0 * count * n;
    parallel_for(context, count, work, [&](int64_t r, int) {
      y.read_row(begin + r, inputs[r]);
      outputs[r].assign(n, 0);
      for (Entry unit : inputs[r]) outputs[r][unit.index / 64] |= uint64_t(1) << unit.index % 64;
      x.read_row(begin + r, inputs[r]);
    });
    parallel_for(context, n_shares, work, [&, n](int64_t share, int) {
      for (int64_t r = 0; r < count; ++r) {
        for (Entry unit : inputs[r]) {
          if (unit.index / 16 % n_shares != share) continue;  // one thread writes each row
          uint64_t* row = memory[unit.index];
          for (int64_t w = 0; w < n; ++w) row[w] |= outputs[r][w];
        }
      }
    });
    context.poll();
  }
}

std::vector<std::vector<int32_t>> recall(const Context& context, BitRows<const uint64_t> memory,
                                         const Matrix& cues, RowRange rows, Firing firing) {
  std::vector<std::vector<int32_t>> answers(rows.end - rows.begin);
  PerWorker<Row> cue(context);
  for (int64_t begin = rows.begin; begin < rows.end; begin += kRowsPerPoll) {
    const int64_t count = std::min(kRowsPerPoll, rows.end - begin);
    parallel_for(context, count, 100.0 * count * memory.n_words, [&](int64_t r, int worker) {
      cues.read_row(begin + r, cue[worker]);
      const Bits fired = winners(memory, cue[worker], firing);
      auto& answer = answers[begin + r - rows.begin];
      for (size_t w = 0; w < fired.size(); ++w) {
        for_each_bit(fired[w], [&](int bit) { answer.push_back(int32_t(64 * w + bit)); });
      }
    });
    context.poll();
  }
  return answers;
}

int64_t count_ones(std::span<const uint64_t> words) {
  int64_t total = 0;
  for (uint64_t word : words) total += std::popcount(word);
  return total;
}

}  // namespace boltz
