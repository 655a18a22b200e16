#include "encoder/encoder.hpp"

#include "bindings/common.hpp"

namespace boltz {
namespace {

using namespace encoder;

Codebook codebook(py::handle filters, int grid, int height, int width) {
  constexpr double kLimit = 1 << 30;
  const auto array = checked<float>(filters, "filters_", {-1, -1, -1, -1});
  const py::ssize_t n_filters = array.shape(0), window = array.shape(1), channels = array.shape(3);
  require(array.size() > 0 && array.size() <= kLimit && array.shape(2) == window,
          "filters_ must hold square filters, with 1 to 2**30 values in all");
  require(grid > 0 && double(grid) * grid * n_filters <= kLimit,
          "grid * grid * n_filters must be from 1 to 2**30");
  require(height > 0 && width > 0 && double(height) * width * channels <= kLimit,
          "an image must have from 1 to 2**30 values");
  return {array.data(), int(n_filters), int(window), grid, height, width, int(channels)};
}

py::tuple encode_images(const Matrix& images, py::handle filters, int grid, int height, int width,
                        double threshold, bool quantile, bool one_per_cell, bool subtract_border,
                        double min_contrast, int n_threads) {
  const Codebook book = codebook(filters, grid, height, width);
  require(images.n_columns == book.image_size(),
          "X must have one column for each value of an image");
  require(!quantile || (threshold >= 0 && threshold <= 1), "a quantile must be from 0 to 1");
  Codes codes = run(n_threads, [&](const Context& context) {
    return encode(context, book, {threshold, quantile, one_per_cell, subtract_border, min_contrast},
                  images);
  });
  py::list blocks;
  for (auto& block : codes.blocks) blocks.append(to_array(std::move(block)));
  std::vector<float> residues, inks;
  for (const auto [residue, ink] : codes.backgrounds)
    residues.push_back(residue), inks.push_back(ink);
  return py::make_tuple(to_array(std::move(codes.sizes)), blocks, to_array(std::move(residues)),
                        to_array(std::move(inks)));
}

// The data and indices of a CSR array. Most of the time goes on touching new memory.
py::tuple join_blocks(const py::list& blocks, int n_threads) {
  std::vector<Array<int32_t>> arrays;
  std::vector<py::ssize_t> starts{0};
  for (const py::handle block : blocks) {
    arrays.push_back(checked<int32_t>(block, "a block", {-1}));
    starts.push_back(starts.back() + arrays.back().size());
  }
  Array<float> data(starts.back());
  Array<int32_t> indices(starts.back());
  float* const ones = data.mutable_data();
  int32_t* const columns = indices.mutable_data();
  run(n_threads, [&](const Context& context) {
    const size_t share = arrays.size() / n_threads + 1;  // so that threads touch different pages
    parallel_for(context, n_threads, starts.back(), [&](int64_t part, int) {
      for (size_t b = part * share; b < std::min(arrays.size(), (part + 1) * share); ++b) {
        std::copy_n(arrays[b].data(), starts[b + 1] - starts[b], columns + starts[b]);
        std::fill(ones + starts[b], ones + starts[b + 1], 1.f);
      }
    });
  });
  return py::make_tuple(data, indices);
}

Array<float> draw_codes(const Matrix& codes, py::handle filters, int grid, int height, int width,
                        int n_threads) {
  const Codebook book = codebook(filters, grid, height, width);
  require(codes.n_columns == book.n_columns(), "X must have grid * grid * n_filters columns");
  Array<float> images(std::vector<py::ssize_t>{codes.n_rows, height, width, book.channels});
  float* const pixels = images.mutable_data();
  run(n_threads, [&](const Context& context) { draw(context, book, codes, pixels); });
  return images;
}

}  // namespace

void bind_encoder(py::module_ module) {
  module.def("encode", &encode_images);
  module.def("join", &join_blocks);
  module.def("draw", &draw_codes);
}

}  // namespace boltz
