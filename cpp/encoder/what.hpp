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

// Works on strips of kLanes neighbouring patches, one in each lane, and only where there is ink.
// Each channel of an image's row has a line of the canvas, so a patch is window * channels lines.
class Matcher {
 public:
  explicit Matcher(const Codebook& book, double min_contrast = 0);

  // The matches with a cosine above `floor`, in reading order. A patch has none unless its norm
  // is above `min_contrast` times the largest in the image.
  void match(const Row& image, float floor, std::vector<Match>& matches);

  // The root mean square of the pixels in the last image's strongest patch.
  double contrast() const;

 private:
  // The dot products of so many strips with so many filters stay in registers together.
  static constexpr int kStrips = 2, kFilters = 5;

  struct Span {
    int begin, end;
  };
  struct Strip {
    int y, x;    // of the first patch
    Span lines;  // of the patches; the others are zero in every lane
    Floats squared_norms{};
    Floats cosines{};  // these two are of each patch's winner
    Ints filters{};
  };

  void paint(const Row& image);
  void find_strips();
  void drop_faint_patches();
  void find_winners(Strip* strips) const;

  Codebook book_;
  float faint_share_;  // the square of min_contrast
  int depth_;          // the lines of a patch
  size_t stride_;
  double scale_ = 1;            // from the image to the canvas
  float max_energy_ = 0;        // the largest squared norm on the canvas
  std::vector<float> taps_;     // (groups, depth, window, kFilters)
  std::vector<size_t> places_;  // of each value of an image's row, within that row's lines
  std::vector<float> canvas_;   // with margins: patch (y, x) starts at (y * channels, x)
  std::vector<float> squares_;  // of the canvas, summed over `window` columns from each pixel on
  std::vector<Span> inked_;     // for each line of the canvas, the patches that its ink reaches
  std::vector<Strip> strips_;
};

}  // namespace boltz::encoder
