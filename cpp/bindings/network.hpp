// Views of the Python objects that hold an RBM.
#pragma once

#include <optional>

#include "bindings/common.hpp"
#include "rbm/generate.hpp"

namespace boltz {

// Reads arrays from attributes, and keeps them alive while the GIL is released.
class Views {
 public:
  template <class T>
  std::span<const T> read(py::handle array, const char* name, py::ssize_t size = -1) {
    if (array.is_none()) return {};
    const Array<T> checked_array = checked<T>(array, name, {size});
    held_.push_back(checked_array);
    return {checked_array.data(), size_t(checked_array.size())};
  }

  // Training passes `writable`. Other callers may hold read-only arrays, and never write.
  float* floats(py::handle owner, const char* name, std::initializer_list<py::ssize_t> shape) {
    Array<float> array = checked<float>(owner.attr(name), name, shape);
    held_.push_back(array);
    return writable ? array.mutable_data() : const_cast<float*>(array.data());
  }

  float* floats_or_null(py::handle owner, const char* name,
                        std::initializer_list<py::ssize_t> shape) {
    return owner.attr(name).is_none() ? nullptr : floats(owner, name, shape);
  }

  // Integers from 0 to limit - 1.
  template <class T>
  std::span<const T> indices(py::handle array, const char* name, int64_t limit,
                             py::ssize_t size = -1) {
    const std::span<const T> values = read<T>(array, name, size);
    require(std::ranges::all_of(values, [&](T k) { return k >= 0 && k < limit; }),
            std::string(name) + " must be from 0 to " + std::to_string(limit - 1));
    return values;
  }

  std::span<const int32_t> group_starts(py::handle array, int n_units) {
    const auto starts = read<int32_t>(array, "group_starts");
    require(starts.size() > 1 && starts.front() == 0 && starts.back() == n_units &&
                std::ranges::adjacent_find(starts, std::greater_equal()) == starts.end(),
            "group_starts must rise from 0 to the number of units");
    return starts;
  }

  std::span<const float> hazards(py::handle array, const Layer& layer) {
    const auto values = read<float>(array, "hazards", layer.size);
    require(values.empty() || std::holds_alternative<Bernoulli>(layer.units),
            "thinning needs Bernoulli units");
    require(std::ranges::all_of(values, [](float x) { return x > 0 && x <= 16; }),
            "hazards must be in (0, 16]");
    return values;
  }

  Network network(py::handle object) {
    Network net;
    net.n_hidden = object.attr("n_hidden").cast<int>();
    net.units_per_class = object.attr("units_per_class").cast<int>();
    require(net.n_hidden > 0 && net.n_hidden <= 1 << 30 && net.units_per_class > 0,
            "the network's sizes must be positive");
    const int width = padded(net.n_hidden);
    net.hidden_bias = floats(object, "hidden_bias", {width});
    net.features = layer(object.attr("features"), width);
    if (!object.attr("labels").is_none()) net.labels = layer(object.attr("labels"), width);
    require(net.labels.size % net.units_per_class == 0, "every class must have as many units");
    return net;
  }

  bool writable = false;

 private:
  Layer layer(py::handle object, int width) {
    const py::ssize_t n = py::len(object.attr("bias"));
    require(n > 0 && n <= 1 << 30, "a layer must have from 1 to 2**30 units");
    Layer layer{Bernoulli{},
                int(n),
                {floats(object, "weights", {n, width}), width},
                floats(object, "bias", {n}),
                floats(object, "base_bias", {n})};
    const py::object units = object.attr("units");
    const auto kind = units.attr("kind").cast<std::string>();
    if (kind == "softmax")
      layer.units = Softmax{group_starts(units.attr("group_starts"), layer.size)};
    if (kind == "gaussian") {
      layer.units = Gaussian{{},
                             floats(units, "precision", {n}),
                             floats(units, "shift", {n}),
                             floats(units, "scale", {n})};
    }
    return layer;
  }

  std::vector<py::object> held_;
};

inline void require_shape(const Matrix& matrix, const char* name, int n_columns,
                          int64_t n_rows = -1) {
  require(matrix.n_columns == n_columns && (n_rows < 0 || matrix.n_rows == n_rows),
          std::string(name) + " has the wrong shape for this network");
}

// (data, indices, indptr), as SciPy takes them.
inline py::tuple to_csr(SparseRows&& rows) {
  return py::make_tuple(to_array(std::move(rows.values)), to_array(std::move(rows.columns)),
                        to_array(std::move(rows.starts)));
}

}  // namespace boltz
