#include "encoder/encoder.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <stdexcept>

#include "encoder/background.hpp"
#include "encoder/where.hpp"

namespace boltz::encoder {
namespace {

void read_finite_row(const Matrix& matrix, int64_t r, Row& row) {
  matrix.read_row(r, row);
  int n_finite = 0;
  for (const Entry& entry : row) n_finite += std::isfinite(entry.value);
  if (n_finite < int(row.size())) {
    throw std::invalid_argument("X contains NaN, infinity or a value too large for float32");
  }
}

// No cosine lies between an interpolated quantile and the cosine just below it, so that is the cut.
void keep_above_quantile(double quantile, std::vector<Match>& matches,
                         std::vector<float>& cosines) {
  if (matches.empty()) return;
  cosines.clear();
  for (const Match& match : matches) cosines.push_back(match.cosine);
  const auto cut = cosines.begin() + size_t(quantile * (cosines.size() - 1));
  std::nth_element(cosines.begin(), cut, cosines.end());
  std::erase_if(matches, [&](const Match& match) { return match.cosine <= *cut; });
}

struct Encoder {
  Border border;
  Matcher matcher;
  Placer placer;
  Row image;
  std::vector<Match> matches;
  std::vector<float> cosines;
  std::vector<int32_t> columns;
};

}  // namespace

Codes encode(const Context& context, const Codebook& book, const Selection& selection,
             const Matrix& images) {
  const int64_t n = images.n_rows, block = ceil_div(1 << 15, images.n_columns);
  Codes codes{std::vector<int32_t>(n), std::vector<std::vector<int32_t>>(ceil_div(n, block)),
              std::vector<Background>(n)};
  PerWorker<std::optional<Encoder>> encoders(context);
  const double work = double(n) * images.n_columns * book.n_filters;
  parallel_for(context, codes.blocks.size(), work, [&](int64_t b, int worker) {
    if (!encoders[worker])
      encoders[worker] = Encoder{Border(book), Matcher(book, selection.min_contrast),
                                 Placer(book, selection.one_per_cell)};
    auto& [border, matcher, placer, image, matches, cosines, columns] = *encoders[worker];
    columns.clear();
    for (int64_t r = b * block; r < std::min(n, (b + 1) * block); ++r) {
      const size_t start = columns.size();
      read_finite_row(images, r, image);
      if (selection.subtract_border) border.subtract_median(image);
      matcher.match(image, selection.quantile ? -INFINITY : selection.threshold, matches);
      codes.backgrounds[r] = border.measure(image, matcher.contrast());
      if (selection.quantile) keep_above_quantile(selection.threshold, matches, cosines);
      placer.place(matches, columns);
      codes.sizes[r] = int32_t(columns.size() - start);
    }
    codes.blocks[b] = columns;
  });
  return codes;
}

void draw(const Context& context, const Codebook& book, const Matrix& codes, float* images) {
  const int window = book.window, channels = book.channels;
  const int64_t n_values = book.image_size();
  const auto corner = [&](int64_t cell, int size) {
    return int((2 * cell + 1) * size / (2 * book.grid)) - window / 2;
  };
  PerWorker<Row> rows(context);
  parallel_for(context, codes.n_rows, 10.0 * codes.n_rows * n_values, [&](int64_t r, int worker) {
    std::vector<double> ink(n_values), cover(n_values);
    read_finite_row(codes, r, rows[worker]);
    for (const auto [column, weight] : rows[worker]) {
      const float* filter = book.filters + int64_t(column % book.n_filters) * book.filter_size();
      const int cell = column / book.n_filters;
      const int top = corner(cell / book.grid, book.height);
      const int left = corner(cell % book.grid, book.width);
      const int begin = std::max(0, left) * channels;
      const int end = std::min(book.width, left + window) * channels;
      for (int y = std::max(0, top); y < std::min(book.height, top + window); ++y) {
        const int line = y * book.width * channels, taps = ((y - top) * window - left) * channels;
        for (int k = begin; k < end; ++k) {
          ink[line + k] += weight * filter[taps + k];
          cover[line + k] += weight;
        }
      }
    }
    // The mean of the overlapping stamps. Those of improbable bits fade instead.
    for (int64_t p = 0; p < n_values; ++p) {
      images[r * n_values + p] = float(ink[p] / std::max(1.0, cover[p]));
    }
  });
}

}  // namespace boltz::encoder
