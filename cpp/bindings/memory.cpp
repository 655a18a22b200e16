#include "bindings/common.hpp"
#include "core/simd.hpp"
#include "memory/willshaw.hpp"

namespace boltz {
namespace {

RowRange rows_of(const Matrix& matrix, int64_t begin, int64_t end) {
  require(0 <= begin && begin <= end && end <= matrix.n_rows, "the rows are out of range");
  return {begin, end};
}

void store_rows(py::handle bits_object, const Matrix& x, const Matrix& y, int64_t begin,
                int64_t end, int n_threads) {
  auto bits = checked<uint64_t>(bits_object, "bits", {x.n_columns, ceil_div(y.n_columns, 64)});
  require(x.n_rows == y.n_rows, "X and Y must have as many rows");
  const BitRows<uint64_t> memory{bits.mutable_data(), bits.shape(1)};
  const RowRange rows = rows_of(x, begin, end);
  run(n_threads, [&](const Context& context) { store_pairs(context, memory, x, y, rows); });
}

py::tuple recall_rows(py::handle bits_object, int n_outputs, const Matrix& cues, int64_t begin,
                      int64_t end, int64_t n_winners, double share, int n_threads) {
  require(n_winners > 0, "n_winners must be positive");
  require(0 <= share && share <= 1, "share must be from 0 to 1");
  require(n_outputs > 0 && n_outputs <= 1 << 30, "n_outputs must be from 1 to 2**30");
  const auto bits =
      checked<uint64_t>(bits_object, "bits", {cues.n_columns, ceil_div(n_outputs, 64)});
  const BitRows<const uint64_t> memory{bits.data(), bits.shape(1)};
  const RowRange rows = rows_of(cues, begin, end);
  std::vector<int32_t> indices;
  std::vector<int64_t> indptr{0};
  run(n_threads, [&](const Context& context) {
    for (const auto& answer : recall(context, memory, cues, rows, {n_winners, share})) {
      require(answer.empty() || answer.back() < n_outputs, "bits are set past the last output");
      indices.insert(indices.end(), answer.begin(), answer.end());
      indptr.push_back(indices.size());
    }
  });
  return py::make_tuple(to_array(std::move(indices)), to_array(std::move(indptr)));
}

int64_t count_bits(py::handle bits_object) {
  const auto bits = checked<uint64_t>(bits_object, "bits", {-1, -1});
  return run(1, [&](const Context&) { return count_ones({bits.data(), size_t(bits.size())}); });
}

}  // namespace

void bind_memory(py::module_ module) {
  module.def("store", &store_rows);
  module.def("recall", &recall_rows);
  module.def("count_bits", &count_bits);
}

}  // namespace boltz
