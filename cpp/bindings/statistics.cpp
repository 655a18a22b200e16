#include "core/statistics.hpp"

#include "bindings/network.hpp"
#include "rbm/units/one_hot.hpp"

namespace boltz {
namespace {

py::object to_python(Position at) {
  return at.row < 0 ? py::object(py::none()) : py::make_tuple(at.row, at.column);
}

py::tuple py_value_range(const Matrix& X, int n_threads) {
  const ValueRange found =
      run(n_threads, [&](const Context& context) { return value_range(context, X); });
  return py::make_tuple(found.lowest, found.highest, to_python(found.first_nan),
                        to_python(found.first_infinity));
}

py::tuple py_check_one_hot(const Matrix& X, py::object group_starts, int n_threads) {
  Views views;
  const auto starts = views.group_starts(group_starts, X.n_columns);
  OneHotReport found =
      run(n_threads, [&](const Context& context) { return check_one_hot(context, X, starts); });
  return py::make_tuple(to_array(std::move(found.lacks_groups)), to_python(found.first_invalid));
}

Array<double> py_column_statistics(const Matrix& X, py::object row_numbers, py::object row_weights,
                                   int n_threads) {
  Views views;
  const auto rows = views.indices<int64_t>(row_numbers, "rows", 0, X.n_rows);
  const float* weights = views.read<float>(row_weights, "weights", X.n_rows).data();
  return to_array(run(n_threads, [&](const Context& context) {
    return column_statistics(context, X, rows, weights);
  }));
}

uint64_t py_digest(const Matrix& X, int n_threads) {
  return run(n_threads, [&](const Context& context) { return digest(context, X); });
}

}  // namespace

void bind_statistics(py::module_ module) {
  module.def("value_range", &py_value_range);
  module.def("check_one_hot", &py_check_one_hot);
  module.def("digest", &py_digest);
  module.def("column_statistics", &py_column_statistics);
}

}  // namespace boltz
