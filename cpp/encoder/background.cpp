#include "encoder/background.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace boltz::encoder {

Border::Border(const Codebook& book)
    : book_(book), non_zeros_(book.channels), levels_(book.channels) {
  for (int y = 0; y < book.height; ++y) {
    for (int x = 0; x < book.width; ++x) {
      const uint8_t sides =
          (y == 0) | (y == book.height - 1) << 1 | (x == 0) << 2 | (x == book.width - 1) << 3;
      for (int c = 0; c < book.channels; ++c) sides_.push_back(sides);
      n_pixels_ += sides != 0;
    }
  }
}

void Border::subtract_median(Row& image) {
  if (is_blank_above_and_below(image) && book_.width >= book_.height) return;  // most of the border
  for (auto& values : non_zeros_) values.clear();
  for (const auto [index, value] : image) {
    if (sides_[index]) non_zeros_[index % book_.channels].push_back(value);
  }
  for (int c = 0; c < book_.channels; ++c) levels_[c] = median(non_zeros_[c]);
  if (std::ranges::all_of(levels_, [](float level) { return level == 0; })) return;

  values_.assign(sides_.size(), 0);
  for (const auto [index, value] : image) values_[index] = value;
  image.resize(values_.size());
  size_t n = 0;
  for (int index = 0; index < book_.image_size();) {
    for (const float level : levels_) {
      const float half = values_[index] / 2 - level / 2;  // the whole might overflow
      image[n] = {index++, half};
      n += half != 0;
    }
  }
  image.resize(n);
}

Background Border::measure(const Row& image, double contrast) const {
  const double sum = std::transform_reduce(image.begin(), image.end(), 0.0, std::plus(),
                                           [](Entry entry) { return double(entry.value); });
  const float ink = float((sum > 0) - (sum < 0));
  if (is_blank_above_and_below(image)) return {0, ink};
  double squares[4] = {};
  for (const auto [index, value] : image) {
    if (!sides_[index]) continue;
    for (int side = 0; side < 4; ++side) {
      squares[side] += (sides_[index] >> side & 1) * double(value) * value;
    }
  }
  const double quietest = std::min(std::min(squares[0], squares[1]) / book_.width,
                                   std::min(squares[2], squares[3]) / book_.height);
  return {float(std::sqrt(quietest) / contrast), ink};
}

bool Border::is_blank_above_and_below(const Row& image) const {
  const int row_size = book_.width * book_.channels;
  return image.empty() ||
         (image.front().index >= row_size && image.back().index < book_.image_size() - row_size);
}

float Border::median(std::vector<float>& non_zeros) const {
  if (2 * non_zeros.size() < n_pixels_) return 0;
  non_zeros.resize(n_pixels_);
  const auto middle = non_zeros.begin() + (n_pixels_ - 1) / 2;
  std::ranges::nth_element(non_zeros, middle);
  return *middle;
}

}  // namespace boltz::encoder
