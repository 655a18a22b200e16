// Passes over a data set, which check it and measure its columns before any training.
#pragma once

#include <cmath>
#include <span>

#include "core/matrix.hpp"
#include "core/parallel.hpp"

namespace boltz {

// A row and a column or group. The row is -1 when there is nothing to report.
struct Position {
  int64_t row = -1;
  int column = 0;
};

inline void keep_first(Position& first, Position other) {
  if (other.row >= 0 && (first.row < 0 || other.row < first.row)) first = other;
}

struct ValueRange {
  float lowest = INFINITY, highest = -INFINITY;  // of the finite values, zeros included
  Position first_nan, first_infinity;
};

ValueRange value_range(const Context& context, const Matrix& X);

// A hash of the values and their places, the same from any container.
uint64_t digest(const Context& context, const Matrix& X);

// Five rows, over each column in these rows of X: the weighted sum and sum of squares, the largest
// and the smallest value, and the weight of the rows in which it is NaN, which the others leave
// out. `weights` has one for every row of X, or is null for ones.
std::vector<double> column_statistics(const Context& context, const Matrix& X,
                                      std::span<const int64_t> rows, const float* weights);

}  // namespace boltz
