#include "pairwise/couplings.hpp"

#include <algorithm>
#include <cmath>

namespace boltz {

Couplings::Couplings(const Context& context, const ScaledMatrix& matrix,
                     std::span<const float> field, int64_t n_chains)
    : steps_(matrix.values.n_columns), later_neighbours_(size()), scale_(matrix.scale) {
  constexpr int kFewChains = 4;
  const int n = size();
  const double* doubles = matrix.doubles();
  Row row;
  const auto read = [&](int i) {
    if (i % 64 == 0) context.poll();
    if (!doubles) return matrix.values.read_row(i, row);
    row.resize(n);
    size_t n_entries = 0;
    for (int j = 0; j < n; ++j) {
      row[n_entries] = {j, float(doubles[int64_t(i) * n + j] * scale_)};
      n_entries += row[n_entries].value != 0;
    }
    row.resize(n_entries);
  };

  for (int i = 0; i < n; ++i) {
    double bound = std::max<double>(1e-30, std::abs(field[i]));  // keeps the step a normal number
    read(i);
    for (auto [j, value] : row) {
      bound += std::abs(value);
      if (j > i && j / kBlock == i / kBlock) later_neighbours_[i] |= uint64_t(1) << j % kBlock;
    }
    n_links_ += row.size();
    // Rounding at most doubles a term, so sums stay within the 2^24 steps that a float counts.
    steps_[i] = std::ldexp(1.f, std::ilogb(std::min(1e38, bound)) - 22);
  }

  if (is_dense() && doubles && n_chains <= kFewChains) {
    in_place_ = doubles;
  } else if (is_dense()) {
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
      for (auto [j, value] : row) links_.push_back({j, rounded(j, value)});
      while (links_.size() % kRun) links_.push_back({i, 0});
      starts_.push_back(links_.size());
    }
  }
}

void Couplings::add_row_in_place(int i, float change, float* __restrict inputs) const {
  const int n = size();
  const double* row = in_place_ + int64_t(i) * n;
  for (int j = 0; j < n; ++j) inputs[j] += rounded(j, float(row[j] * scale_)) * change;
}

}  // namespace boltz
