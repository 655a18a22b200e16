// Willshaw's memory: bit (i, j) is set once a stored pair has had x_i = y_j = 1.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/matrix.hpp"
#include "core/parallel.hpp"

namespace boltz {

// One row of words for each input unit. Output j is bit j % 64 of word j / 64.
template <class Word>
struct BitRows {
  Word* words;
  int64_t n_words;  // in a row

  Word* operator[](int64_t i) const { return words + i * n_words; }
};

struct RowRange {
  int64_t begin, end;
};

// An output's sum is its number of links to the cue's units. One whose sum is 0 never fires.
struct Firing {
  int64_t n_winners = 1;  // the highest sums fire, with all that tie with the last
  double share = 0;       // if above 0, those fire instead that reach this share of the cue's units
};

// Stores these rows of x and y as pairs. Any non-zero counts as 1.
void store_pairs(const Context& context, BitRows<uint64_t> memory, const Matrix& x, const Matrix& y,
                 RowRange rows);

// For each cue, the outputs that fire.
std::vector<std::vector<int32_t>> recall(const Context& context, BitRows<const uint64_t> memory,
                                         const Matrix& cues, RowRange rows, Firing firing = {});

int64_t count_ones(std::span<const uint64_t> words);

}  // namespace boltz
