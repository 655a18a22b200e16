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
class Matcher {
 public:
  explicit Matcher(const Codebook& book);

  // The matches with a cosine above `floor`, in reading order. An all-zero patch has none.
  void match(const Row& image, float floor, std::vector<Match>& matches);

 private:
  // The dot products of so many strips with so many filters stay in registers together.
  static constexpr int kStrips = 2, kFilters = 5;

  struct Span {
    int begin, end;
  };
  struct Strip {
    int y, x;   // of the first patch
    Span rows;  // of the window; the others are zero in every lane
    Floats squared_norms{};
    Floats cosines{};  // these two are of each patch's winner
    Ints filters{};
  };

  void paint(const Row& image);
  void find_strips();
  void find_winners(Strip* strips) const;

  Codebook book_;
  size_t stride_;
  std::vector<float> taps_;     // (groups, window, window, kFilters)
  std::vector<float> canvas_;   // the image with margins, so that patch (y, x) starts at (y, x)
  std::vector<float> squares_;  // of the canvas, summed over `window` columns from each pixel on
  std::vector<Span> inked_;     // for each row of the canvas, the patches that its ink reaches
  std::vector<Strip> strips_;
};

}  // namespace boltz::encoder
