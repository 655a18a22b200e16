// GCC 12 mistakes the undefined vectors of its own AVX-512 header for uninitialised ones.
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

#include "core/dense.hpp"

#include <Eigen/Core>

namespace boltz {
namespace {

using RowMajor = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Eigen::Map<RowMajor, 0, Eigen::OuterStride<>> view(DenseView block, int n_rows, int n_columns) {
  return {block.data, n_rows, n_columns, Eigen::OuterStride<>(block.stride)};
}

}  // namespace

void add_product(DenseView out, DenseView a, DenseView b, int m, int n, int k) {
  view(out, m, n).noalias() += view(a, m, k) * view(b, k, n);
}

void add_transposed_product(DenseView out, DenseView a, DenseView b, int m, int n, int k) {
  view(out, m, n).noalias() += view(a, k, m).transpose() * view(b, k, n);
}

}  // namespace boltz
