// What-Where codes: which filter each patch resembles, and where it lies within the object.
#pragma once

#include <cstdint>
#include <vector>

#include "core/matrix.hpp"
#include "core/parallel.hpp"

namespace boltz::encoder {

// What the columns of a code mean. Column (row * grid + col) * n_filters + f is filter f in a cell.
struct Codebook {
  const float* filters;  // (n_filters, window, window, channels), each of unit length
  int n_filters, window, grid;
  int height, width;  // of an image
  int channels = 1;   // a pixel's values lie side by side

  int filter_size() const { return window * window * channels; }
  int image_size() const { return height * width * channels; }
  int n_columns() const { return grid * grid * n_filters; }
};

// Which pixels make it into a code.
struct Selection {
  double threshold;
  bool quantile;  // whether the threshold is a quantile of the image's own cosines
  bool one_per_cell;
  bool subtract_border = false;  // whether the background is the border's median, rather than 0
  double min_contrast = 0;       // a patch's norm must exceed this share of the image's largest
};

// The signs that a background spoils an image's code, after any subtraction.
struct Background {
  float residue;  // root mean square of the quietest side, over that of the strongest patch
  float ink;      // the sign of the image's sum
};

// The blocks, end to end, list the columns of each code in ascending order: sizes[r] for code r.
struct Codes {
  std::vector<int32_t> sizes;
  std::vector<std::vector<int32_t>> blocks;
  std::vector<Background> backgrounds;
};

// Both throw std::invalid_argument for a value that is not a finite float.
Codes encode(const Context& context, const Codebook& book, const Selection& selection,
             const Matrix& images);
void draw(const Context& context, const Codebook& book, const Matrix& codes, float* images);

}  // namespace boltz::encoder
