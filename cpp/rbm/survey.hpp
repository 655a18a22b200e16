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

struct Values {
  float lowest = INFINITY, highest = -INFINITY;  // of the finite values, zeros included
  Position first_nan, first_infinity;
};

Values survey_values(const Context& context, const Matrix& X);

struct Groups {
  bool any_missing = false;  // all zeros or all NaN
  Position first_invalid;    // neither missing nor one-hot
};

Groups survey_groups(const Context& context, const Matrix& X, std::span<const int32_t> starts);

// A hash of the values and their places, the same from any container.
uint64_t digest(const Context& context, const Matrix& X);

// Four rows, over the non-zeros of each column in these rows of X: the sum, the sum of squares,
// and the largest and smallest with zeros included. NaN counts as zero.
std::vector<double> survey_columns(const Context& context, const Matrix& X,
                                   std::span<const int64_t> rows);

}  // namespace boltz
