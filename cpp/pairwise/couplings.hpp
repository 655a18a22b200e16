// A model's couplings, laid out to keep every spin's input up to date as spins flip.
#pragma once

#include <span>
#include <vector>

#include "core/matrix.hpp"
#include "core/parallel.hpp"
#include "core/simd.hpp"

namespace boltz {

// Couplings J = scale * values, square and symmetric. The scale spares the caller a scaled copy. It
// must be 1 unless the values are an array of doubles.
struct ScaledMatrix {
  const Matrix& values;
  double scale = 1;

  // The C-ordered array of doubles that holds the values, or null if they are in another form.
  const double* doubles() const {
    const bool is_plain =
        !values.is_sparse() && values.type == Type::kF64 &&
        (values.n_columns == 1 ||
         (values.value_stride == 8 && values.row_stride == 8 * int64_t(values.n_columns))) &&
        uintptr_t(values.values) % alignof(double) == 0;
    return is_plain ? reinterpret_cast<const double*>(values.values) : nullptr;
  }
};

// The input of spin i is h_i + sum_j J_ij s_j. Each of its terms is rounded to a multiple of one
// power of two, so coarse that every such sum is a float. Running sums are then exact: they do not
// drift however long a chain runs, and equal and opposite terms cancel.
class Couplings {
 public:
  static constexpr int kBlock = 64;

  // The matrix must outlive this object.
  Couplings(const Context& context, const ScaledMatrix& matrix, std::span<const float> field,
            int64_t n_chains);

  int size() const { return int(steps_.size()); }
  int64_t n_links() const { return n_links_; }

  // Bit k is set if spin k of the block that holds i comes after i and is coupled to it.
  uint64_t later_neighbours(int i) const { return later_neighbours_[i]; }

  // A term of spin i's input, rounded as above.
  float rounded(int i, float term) const { return __builtin_rintf(term / steps_[i]) * steps_[i]; }

  // inputs[j] += J_ji * change, for all j. `inputs` is padded.
  void add_to_inputs(int i, float change, float* __restrict inputs) const {
    if (!rows_.empty()) {
      const int n = padded(size());
      const float* row = &rows_[int64_t(i) * n];
      for (int j = 0; j < n; j += kLanes) {
        store(inputs + j, load(inputs + j) + load(row + j) * change);
      }
      return;
    }
    if (in_place_) return add_row_in_place(i, change, inputs);
    const Link* end = links_.data() + starts_[i + 1];
    for (const Link* run = links_.data() + starts_[i]; run < end; run += kRun) {
      for (int k = 0; k < kRun; ++k) inputs[run[k].neighbour] += run[k].coupling * change;
    }
  }

 private:
  // Each spin's links are padded with zeros to whole runs, so fewer loop exits are mispredicted.
  static constexpr int kRun = 4;

  struct Link {
    int neighbour;
    float coupling;
  };

  bool is_dense() const { return n_links_ > int64_t(size()) * size() / 6 && size() >= 48; }
  void add_row_in_place(int i, float change, float* __restrict inputs) const;

  std::vector<float> steps_;
  std::vector<uint64_t> later_neighbours_;
  int64_t n_links_ = 0;
  std::vector<float> rows_;           // if dense
  const double* in_place_ = nullptr;  // or the caller's rows, if too few chains would repay a copy
  double scale_;
  std::vector<int64_t> starts_;  // if not: each spin's first link
  std::vector<Link> links_;
};

}  // namespace boltz
