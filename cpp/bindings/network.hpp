// Views of the Python objects that hold an RBM.
#pragma once

#include "bindings/common.hpp"
#include "rbm/generate.hpp"

namespace boltz {

// Reads arrays from attributes, and keeps them alive while the GIL is released.
class Views {
 public:
  // Readers may hold read-only arrays, and never write.
  enum Access { kRead, kWrite };

  explicit Views(Access access = kRead) : access_(access) {}

  template <class T>
  std::span<const T> read(py::handle array, const char* name, py::ssize_t size = -1) {
    if (array.is_none()) return {};
    const Array<T> checked_array = checked<T>(array, name, {size});
    held_.push_back(checked_array);
    return {checked_array.data(), size_t(checked_array.size())};
  }

  float* floats(py::handle owner, const char* name, std::initializer_list<py::ssize_t> shape) {
    Array<float> array = checked<float>(owner.attr(name), name, shape);
    held_.push_back(array);
    return access_ == kWrite ? array.mutable_data() : const_cast<float*>(array.data());
  }

  float* floats_or_null(py::handle owner, const char* name,
                        std::initializer_list<py::ssize_t> shape) {
    return owner.attr(name).is_none() ? nullptr : floats(owner, name, shape);
  }

  // Integers from `lowest` up to `limit`.
  template <class T>
  std::span<const T> indices(py::handle array, const char* name, int64_t lowest, int64_t limit,
                             py::ssize_t size = -1) {
    const std::span<const T> values = read<T>(array, name, size);
    require(std::ranges::all_of(values, [&](T k) { return k >= lowest && k < limit; }),
            std::string(name) + " must be from " + std::to_string(lowest) + " to " +
                std::to_string(limit - 1));
    return values;
  }

  const int32_t* classes(py::handle array, const Network& net, py::ssize_t n_rows) {
    require(array.is_none() || net.n_classes, "classes need a network with labels");
    return indices<int32_t>(array, "classes", kNoClass, net.n_classes, n_rows).data();
  }

  std::span<const int32_t> group_starts(py::handle array, int n_units) {
    const auto starts = read<int32_t>(array, "group_starts");
    require(starts.size() > 1 && starts.front() == 0 && starts.back() == n_units &&
                std::ranges::adjacent_find(starts, std::greater_equal()) == starts.end(),
            "group_starts must rise from 0 to the number of units");
    return starts;
  }

  // From a list with an array or None for each of the first blocks.
  Hazards hazards(py::handle arrays, const Network& net) {
    Hazards all;
    for (const py::handle array : arrays) {
      require(int(all.size()) < net.n_feature_blocks(), "there are more hazards than blocks");
      const Block& block = net.blocks[all.size()];
      const auto values = all.emplace_back(read<float>(array, "hazards", block.size));
      require(values.empty() ||
                  std::visit([](const auto& units) { return units.kThinnable; }, block.units),
              "these units cannot be thinned");
      require(std::ranges::all_of(values, [](float x) { return x > 0 && x <= 16; }),
              "hazards must be in (0, 16]");
    }
    return all;
  }

  Network network(py::handle object) {
    Network net;
    net.n_hidden = object.attr("n_hidden").cast<int>();
    net.n_classes = object.attr("n_classes").cast<int>();
    require(net.n_hidden > 0 && net.n_hidden <= 1 << 30 && net.n_classes >= 0,
            "the network's sizes must be positive");
    const int width = padded(net.n_hidden);
    net.hidden_bias = floats(object, "hidden_bias", {width});
    int64_t n_units = 0;
    for (const py::handle item : object.attr("blocks")) {
      Block& block = net.blocks.emplace_back(block_of(item, width));
      block.first_column = int(n_units);
      require((n_units += block.size) < int64_t(1) << 31, "the network has too many units");
    }
    require(net.n_feature_blocks() > 0, "the network must have features");
    require(!net.n_classes || net.labels().size % net.n_classes == 0,
            "every class must have as many units");
    return net;
  }

 private:
  // Hands a unit type the arrays that it asks for.
  struct UnitArrays {
    Views& views;
    py::object units;
    int size;

    float* per_unit(const char* name) { return views.floats(units, name, {size}); }
    auto group_starts() { return views.group_starts(units.attr("group_starts"), size); }
  };

  Block block_of(py::handle object, int width) {
    const py::ssize_t n = py::len(object.attr("bias"));
    require(n > 0 && n <= 1 << 30, "a block must have from 1 to 2**30 units");
    UnitArrays arrays{*this, object.attr("units"), int(n)};
    return {make_units(arrays.units.attr("name").cast<std::string>(), arrays),
            int(n),
            {floats(object, "weights", {n, width}), width},
            floats(object, "bias", {n}),
            floats(object, "base_bias", {n})};
  }

  Access access_;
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
