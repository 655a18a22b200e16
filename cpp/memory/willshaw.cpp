#include "memory/willshaw.hpp"

#include "core/simd.hpp"

namespace boltz {
namespace {

using Bits = std::vector<uint64_t>;

constexpr int64_t kRowsPerPoll = 64;

// Keeps the candidates that are also in `mask`, unless that would leave none.
bool narrow(Bits& candidates, const uint64_t* mask) {
  uint64_t any = 0;
  for (size_t w = 0; w < candidates.size(); ++w) any |= candidates[w] & mask[w];
  for (size_t w = 0; any && w < candidates.size(); ++w) candidates[w] &= mask[w];
  return any;
}

// The outputs whose sum is highest and above 0. Plane p holds bit p of every output's sum.
Bits highest_sums(BitRows<const uint64_t> memory, const Row& cue) {
  const int64_t n = memory.n_words;
  const int n_planes = std::bit_width(cue.size());
  Bits planes(n_planes * n), carry(n);
  for (Entry unit : cue) {
    std::copy_n(memory[unit.index], n, carry.begin());
    for (int p = 0; p < n_planes; ++p) {
      for (int64_t w = 0; w < n; ++w) {
        planes[p * n + w] ^= carry[w];
        carry[w] &= ~planes[p * n + w];
      }
    }
  }
  Bits winners(n, ~uint64_t(0));
  bool above_zero = false;
  for (int p = n_planes - 1; p >= 0; --p) above_zero |= narrow(winners, &planes[p * n]);
  return above_zero ? winners : Bits();
}

Bits winners(BitRows<const uint64_t> memory, const Row& cue) {
  // Part of a stored pattern needs no counting: some outputs are linked to every one of its units.
  Bits linked(memory.n_words, ~uint64_t(0));
  const auto keeps_some = [&](Entry unit) { return narrow(linked, memory[unit.index]); };
  if (!cue.empty() && std::all_of(cue.begin(), cue.end(), keeps_some)) return linked;
  return highest_sums(memory, cue);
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
                                         const Matrix& cues, RowRange rows) {
  std::vector<std::vector<int32_t>> answers(rows.end - rows.begin);
  PerWorker<Row> cue(context);
  for (int64_t begin = rows.begin; begin < rows.end; begin += kRowsPerPoll) {
    const int64_t count = std::min(kRowsPerPoll, rows.end - begin);
    parallel_for(context, count, 100.0 * count * memory.n_words, [&](int64_t r, int worker) {
      cues.read_row(begin + r, cue[worker]);
      const Bits fired = winners(memory, cue[worker]);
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
