#include "bindings/common.hpp"

namespace boltz {
namespace {

Type type_of(const py::array& values) {
  static constexpr const char* kNames[] = {"bool",  "uint8",   "int8",    "uint16",
                                           "int16", "uint32",  "int32",   "uint64",
                                           "int64", "float16", "float32", "float64"};
  const std::string name = py::str(values.dtype());
  for (int type = 0; type < int(std::size(kNames)); ++type) {
    if (name == kNames[type]) return Type(type);
  }
  throw std::invalid_argument("values of type " + name + " cannot be read in place");
}

Indices indices_of(const py::array& array, const char* name) {
  if (array.itemsize() == 4) return {checked<int32_t>(array, name, {-1}).data(), array.size()};
  return {checked<int64_t>(array, name, {-1}).data(), array.size(), true};
}

Matrix matrix_of(const py::array& values, int64_t n_rows, int64_t n_columns) {
  require(n_rows >= 0 && n_columns >= 0 && n_columns <= 1 << 30,
          "it has " + std::to_string(n_columns) + " columns, and the limit is 2**30");
  return {n_rows, int(n_columns), type_of(values), static_cast<const char*>(values.data())};
}

Matrix dense(const py::array& values) {
  require(values.ndim() == 2, "values must have two dimensions");
  Matrix matrix = matrix_of(values, values.shape(0), values.shape(1));
  matrix.row_stride = values.strides(0);
  matrix.value_stride = values.strides(1);
  return matrix;
}

Matrix sparse(const py::array& values, const py::array& indices, const py::array& indptr,
              int64_t n_rows, int64_t n_columns) {
  require(values.ndim() == 1, "data must have one dimension");
  Matrix matrix = matrix_of(values, n_rows, n_columns);
  matrix.value_stride = values.strides(0);
  matrix.columns = indices_of(indices, "indices");
  matrix.row_starts = indices_of(indptr, "indptr");
  matrix.check_structure(values.size());
  return matrix;
}

Matrix row_range(const Matrix& matrix, int64_t begin, int64_t end) {
  require(0 <= begin && begin <= end && end <= matrix.n_rows, "the rows are out of range");
  return matrix.row_range(begin, end);
}

Matrix column_range(const Matrix& matrix, int begin, int end) {
  require(0 <= begin && begin <= end && end <= matrix.n_columns, "the columns are out of range");
  return matrix.column_range(begin, end);
}

}  // namespace

void bind_matrix(py::module_ module) {
  py::class_<Matrix>(module, "Matrix", py::module_local())
      .def(py::init(&dense), py::keep_alive<1, 2>())
      .def(py::init(&sparse), py::keep_alive<1, 2>(), py::keep_alive<1, 3>(),
           py::keep_alive<1, 4>())
      .def("row_range", &row_range, py::keep_alive<0, 1>())
      .def("column_range", &column_range, py::keep_alive<0, 1>())
      .def_readonly("n_rows", &Matrix::n_rows)
      .def_readonly("n_columns", &Matrix::n_columns);
}

}  // namespace boltz
