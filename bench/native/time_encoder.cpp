// Times the encoder on one thread, on images with as much ink as handwritten digits and on images
// without background, beside the time that its multiply-adds alone would take.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

#include "core/random.hpp"
#include "encoder/what.hpp"
#include "timing.hpp"

using namespace boltz;
using namespace boltz::encoder;

namespace {

constexpr int kImages = 2000, kSide = 28, kFilters = 30, kWindow = 5, kGrid = 18;

// Ellipses of random size, drawn with a pen of this width.
std::vector<uint8_t> strokes(double pen) {
  std::vector<uint8_t> pixels;
  for (int n = 0; n < kImages; ++n) {
    const Key key = Key(0)(n);
    const double height = 7 + 2 * key.uniform(0), squeeze = 1.1 + key.uniform(1);
    for (int p = 0; p < kSide * kSide; ++p) {
      const double radius = std::hypot(p / kSide - 13.5, (p % kSide - 13.5) * squeeze);
      pixels.push_back(uint8_t(255 * std::max(0.0, 1 - 2 * std::abs(radius - height) / pen)));
    }
  }
  return pixels;
}

std::vector<float> random_filters() {
  std::vector<float> filters;
  for (int f = 0; f < kFilters; ++f) {
    double taps[kWindow * kWindow], squares = 0;
    for (int k = 0; double& tap : taps) squares += std::pow(tap = Key(1)(f).uniform(k++), 2);
    for (double tap : taps) filters.push_back(float(tap / std::sqrt(squares)));
  }
  return filters;
}

}  // namespace

int main() {
  const std::vector<float> filters = random_filters();
  const Codebook book{filters.data(), kFilters, kWindow, kGrid, kSide, kSide};
  const double peak = peak_rate();
  std::printf("Microseconds an image. The limit is %.1f billion multiply-adds a second.\n\n",
              peak / 1e9);
  std::printf("| Ink pixels | Limit | Sliding window | Whole encoder | Whole / limit |\n");
  std::printf("|---|---|---|---|---|\n");
  for (double pen : {4.8, 100.0}) {
    const std::vector<uint8_t> pixels = strokes(pen);
    const Matrix images{kImages,       kSide * kSide,
                        Type::kU8,     reinterpret_cast<const char*>(pixels.data()),
                        kSide * kSide, 1};
    std::vector<Row> rows(kImages);
    for (int n = 0; n < kImages; ++n) images.read_row(n, rows[n]);
    const Selection selection{0.6, false, false, true, 0.1};
    Matcher matcher(book, selection.min_contrast);
    std::vector<Match> matches;
    const double window = median_seconds([&] {
      for (const Row& row : rows) matcher.match(row, 0.6f, matches);
    });
    const double whole = median_seconds([&] { encode({}, book, selection, images); });
    const double ink = pixels.size() - std::ranges::count(pixels, 0);
    const double limit = ink * filters.size() / peak, scale = 1e6 / kImages;
    std::printf("| %.0f | %.1f | %.1f | %.1f | %.1f |\n", ink / kImages, limit * scale,
                window * scale, whole * scale, whole / limit);
  }
}
