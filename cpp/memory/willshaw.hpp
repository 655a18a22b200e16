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

// Stores these rows of x and y as pairs. Any non-zero counts as 1.
void store_pairs(const Context& context, BitRows<uint64_t> memory, const Matrix& x, const Matrix& y,
                 RowRange rows);

// For each cue, the outputs with the highest sum over the cue's units, or none if that is 0.
std::vector<std::vector<int32_t>> recall(const Context& context, BitRows<const uint64_t> memory,
                                         const Matrix& cues, RowRange rows);

int64_t count_ones(std::span<const uint64_t> words);

}  // namespace boltz
