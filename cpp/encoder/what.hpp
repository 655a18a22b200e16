// The sliding window: the filter that best matches the patch around each pixel.
#pragma once

#include <vector>

#include "core/simd.hpp"
#include "encoder/encoder.hpp"

namespace boltz::encoder {

struct Match {
  int y, x, filter;
  float cosine;
};

// Work follows the ink: each non-zero pixel adds its share to the dot products of the patches that
// hold it. Only `window` rows of patches are open at a time, so the sums stay in cache.
class Matcher {
 public:
  explicit Matcher(const Codebook& book);

  // One match for each patch that is not all zero, in reading order.
  void match(const Row& image, std::vector<Match>& matches);

 private:
  void add_row(int y, const Entry* begin, const Entry* end);
  void close_row(int y, std::vector<Match>& matches);

  // Rows of patches take turns in `window` slots, and start `window / 2` or so left of the image.
  size_t slot(int y) const { return size_t(y % book_.window) * span_; }

  Codebook book_;
  int n_vectors_;                // that hold one number for each filter
  int reach_;                    // how far a patch extends below and right of its own pixel
  int span_;                     // patches in a row, with those that overhang the image
  std::vector<Floats> taps_;     // (window, window, n_vectors): the filters, turned half a circle
  std::vector<Floats> dots_;     // (window, span, n_vectors)
  std::vector<double> squares_;  // (window, span): squared pixels, summed down each column
};

}  // namespace boltz::encoder
