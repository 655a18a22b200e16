#include "pairwise/couplings.hpp"

#include <algorithm>
#include <cmath>

namespace boltz {

Couplings::Couplings(const Context& context, const Matrix& matrix, std::span<const float> fields)
    : steps_(matrix.n_columns), later_neighbours_(matrix.n_columns) {
  const int n = size();
  Row row;
  const auto read = [&](int i) {
    if (i % 64 == 0) context.poll();
    matrix.read_row(i, row);
  };

  for (int i = 0; i < n; ++i) {
    double bound = 1e-30;  // keeps the step a normal number
    for (size_t k = i; k < fields.size(); k += n) {
      bound = std::max<double>(bound, std::abs(fields[k]));
    }
    read(i);
    for (auto [j, value] : row) {
      bound += std::abs(value);
      if (j > i && j / kBlock == i / kBlock) later_neighbours_[i] |= uint64_t(1) << j % kBlock;
    }
    n_links_ += row.size();
    // Rounding at most doubles a term, so sums stay within the 2^24 steps that a float counts.
    steps_[i] = std::ldexp(1.f, std::ilogb(std::min(1e38, bound)) - 22);
  }

  if (is_dense()) {
    rows_.resize(int64_t(n) * padded(n));
    for (int i = 0; i < n; ++i) {
      read(i);
      for (auto [j, value] : row) rows_[int64_t(i) * padded(n) + j] = rounded(j, value);
    }
  } else {
    links_.reserve(n_links_ + int64_t(n) * (kRun - 1));
    starts_.push_back(0);
    for (int i = 0; i < n; ++i) {
      read(i);
      for (auto [j, value] : row) links_.push_back({4u * j, rounded(j, value)});
      while (links_.size() % kRun) links_.push_back({4u * i, 0});
      starts_.push_back(links_.size());
    }
  }
}

}  // namespace boltz
