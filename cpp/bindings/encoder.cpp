#include "encoder/encoder.hpp"

#include "bindings/common.hpp"

namespace boltz {
namespace {

using namespace encoder;

Codebook codebook(py::handle filters, int grid, int height, int width) {
  constexpr double kLimit = 1 << 30;
  const auto array = checked<float>(filters, "filters_", {-1, -1, -1});
  const py::ssize_t n_filters = array.shape(0), window = array.shape(1);
  require(array.size() > 0 && array.size() <= kLimit && array.shape(2) == window,
          "filters_ must hold square filters, with 1 to 2**30 values in all");
  require(grid > 0 && double(grid) * grid * n_filters <= kLimit,
          "grid * grid * n_filters must be from 1 to 2**30");
  require(height > 0 && width > 0 && double(height) * width <= kLimit,
          "an image must have from 1 to 2**30 pixels");
  return {array.data(), int(n_filters), int(window), grid, height, width};
}

py::tuple encode_images(const Matrix& images, py::handle filters, int grid, int height, int width,
                        double threshold, bool quantile, bool one_per_cell, int n_threads) {
  const Codebook book = codebook(filters, grid, height, width);
  require(images.n_columns == height * width, "X must have one column for each pixel");
  require(!quantile || (threshold >= 0 && threshold <= 1), "a quantile must be from 0 to 1");
  Codes codes = run(n_threads, [&](const Context& context) {
    return encode(context, book, {threshold, quantile, one_per_cell}, images);
  });
  return py::make_tuple(to_array(std::move(codes.sizes)), to_array(std::move(codes.columns)));
}

Array<float> draw_codes(const Matrix& codes, py::handle filters, int grid, int height, int width,
                        int n_threads) {
  const Codebook book = codebook(filters, grid, height, width);
  require(codes.n_columns == book.n_columns(), "X must have grid * grid * n_filters columns");
  Array<float> images(std::vector<py::ssize_t>{codes.n_rows, height, width});
  float* const pixels = images.mutable_data();
  run(n_threads, [&](const Context& context) { draw(context, book, codes, pixels); });
  return images;
}

}  // namespace

void bind_encoder(py::module_ module) {
  module.def("encode", &encode_images);
  module.def("draw", &draw_codes);
}

}  // namespace boltz
