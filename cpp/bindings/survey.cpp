#include "rbm/survey.hpp"

#include "bindings/network.hpp"

namespace boltz {
namespace {

py::object to_python(Position at) {
  return at.row < 0 ? py::object(py::none()) : py::make_tuple(at.row, at.column);
}

py::tuple py_values(const Matrix& X, int n_threads) {
  const Values found =
      run(n_threads, [&](const Context& context) { return survey_values(context, X); });
  return py::make_tuple(found.lowest, found.highest, to_python(found.first_nan),
                        to_python(found.first_infinity));
}

py::tuple py_groups(const Matrix& X, py::object group_starts, int n_threads) {
  Views views;
  const auto starts = views.group_starts(group_starts, X.n_columns);
  const Groups found =
      run(n_threads, [&](const Context& context) { return survey_groups(context, X, starts); });
  return py::make_tuple(found.any_missing, to_python(found.first_invalid));
}

Array<double> py_columns(const Matrix& X, py::object row_numbers, int n_threads) {
  Views views;
  const auto rows = views.indices<int64_t>(row_numbers, "rows", X.n_rows);
  return to_array(
      run(n_threads, [&](const Context& context) { return survey_columns(context, X, rows); }));
}

uint64_t py_digest(const Matrix& X, int n_threads) {
  return run(n_threads, [&](const Context& context) { return digest(context, X); });
}

}  // namespace

void bind_survey(py::module_ module) {
  module.def("values", &py_values);
  module.def("groups", &py_groups);
  module.def("digest", &py_digest);
  module.def("columns", &py_columns);
}

}  // namespace boltz
