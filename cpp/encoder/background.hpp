// What an image's outermost pixels tell of its background.
#pragma once

#include <vector>

#include "encoder/encoder.hpp"

namespace boltz::encoder {

class Border {
 public:
  explicit Border(const Codebook& book);

  // Subtracts the border's median from each channel, and may halve the image. Of two middle
  // values, the lower is taken.
  void subtract_median(Row& image);

  // `contrast` is the root mean square of the image's strongest patch.
  Background measure(const Row& image, double contrast) const;

 private:
  bool is_blank_above_and_below(const Row& image) const;
  float median(std::vector<float>& non_zeros) const;

  Codebook book_;
  std::vector<uint8_t> sides_;  // for each value of an image, bits for top, bottom, left and right
  size_t n_pixels_ = 0;         // on the border
  std::vector<std::vector<float>> non_zeros_;  // on the border, by channel
  std::vector<float> levels_, values_;
};

}  // namespace boltz::encoder
