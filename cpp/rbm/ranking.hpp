// Scores of (user, item) pairs, and the best items for each user.
#pragma once

#include "core/dense.hpp"
#include "core/parallel.hpp"

namespace boltz {

// The users or the items. Those that are an RBM's rows have their hidden means as vectors. Those
// that are its visible sites have their weights: a vector and a bias for each level.
struct Side {
  DenseView vectors;  // as wide as the stride, which is padded
  const float* bias = nullptr;
  int64_t size = 0;
  int n_levels = 1;

  int64_t row(int64_t member, int level) const {
    return n_levels == 1 ? member : member * n_levels + level;
  }
};

// A pair's input at each level is the product of its two vectors plus both biases. Its score is
// the mean of the levels under the softmax of those inputs, or with one level the input itself.
struct Scoring {
  Side users, items;
  std::span<const float> levels;
};

inline constexpr int32_t kNoItem = -1;

// out[k] is the score of users[k] and items[k], to the bit as best_items() sees it.
void pair_scores(const Context& context, const Scoring& scoring, std::span<const int64_t> users,
                 std::span<const int64_t> items, float* out);

// For each user, writes the n best items that are zero in its row of `seen`, by falling score and
// then by rising number. Where they run out it writes kNoItem.
void best_items(const Context& context, const Scoring& scoring, const Matrix& seen, int n,
                int32_t* out);

}  // namespace boltz
