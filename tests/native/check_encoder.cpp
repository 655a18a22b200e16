// Checks the encoder's kernels without Python, for sanitizers and for emulated processors.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <vector>

#include "core/random.hpp"
#include "encoder/what.hpp"

using namespace boltz;
using namespace boltz::encoder;

namespace {

constexpr int kImages = 12;
constexpr double kRounding = 1e-5;

void expect(bool condition, const char* claim) {
  if (condition) return;
  std::printf("check_encoder: false that %s\n", claim);
  std::exit(1);
}

// Each filter's cosine with the patch at (y, x); none if the patch is all zero.
std::vector<double> cosines_at(const Codebook& book, const float* image, int y, int x) {
  const int area = book.filter_size(), channels = book.channels;
  std::vector<double> dots(book.n_filters);
  double squares = 0;
  for (int k = 0; k < area; ++k) {
    const int py = y + k / channels / book.window - book.window / 2,
              px = x + k / channels % book.window - book.window / 2;
    if (py < 0 || py >= book.height || px < 0 || px >= book.width) continue;
    const double pixel = image[(py * book.width + px) * channels + k % channels];
    squares += pixel * pixel;
    for (int f = 0; f < book.n_filters; ++f) dots[f] += pixel * book.filters[f * area + k];
  }
  for (double& dot : dots) dot /= std::sqrt(squares);
  return squares > 0 ? dots : std::vector<double>();
}

void check_matches(const Codebook& book, const float* image, const std::vector<Match>& matches) {
  auto match = matches.begin();
  for (int y = 0; y < book.height; ++y) {
    for (int x = 0; x < book.width; ++x) {
      const std::vector<double> cosines = cosines_at(book, image, y, x);
      if (cosines.empty()) continue;
      expect(match != matches.end() && match->y == y && match->x == x, "each patch has a match");
      const double best = std::ranges::max(cosines);
      expect(cosines.at(match->filter) > best - kRounding, "the best filter wins");
      expect(std::abs(match++->cosine - best) < kRounding, "the cosine is right");
    }
  }
  expect(match == matches.end(), "an all-zero patch has no match");
}

std::set<int> code_of(const Codebook& book, const std::vector<Match>& kept) {
  const double n = kept.size(), grid = book.grid;
  double y = 0, x = 0, radius = 0;  // all times n
  for (const Match& m : kept) y += m.y, x += m.x;
  for (const Match& m : kept) radius = std::max(radius, std::hypot(n * m.y - y, n * m.x - x));
  const auto cell = [&](double offset) {
    return int(std::min(grid - 1, ((radius > 0 ? offset * grid / radius : 0) + grid) / 2));
  };
  std::set<int> code;
  for (const Match& m : kept) {
    code.insert((cell(n * m.y - y) * book.grid + cell(n * m.x - x)) * book.n_filters + m.filter);
  }
  return code;
}

std::vector<int32_t> joined(const Codes& codes) {
  std::vector<int32_t> all;
  for (const auto& block : codes.blocks) all.insert(all.end(), block.begin(), block.end());
  return all;
}

Matrix matrix_of(const std::vector<float>& values, int n_columns) {
  return {int64_t(values.size()) / n_columns,           n_columns,     Type::kF32,
          reinterpret_cast<const char*>(values.data()), 4 * n_columns, 4};
}

void check(Codebook book) {
  const Key key = Key(book.height)(book.width);
  const int area = book.filter_size(), n_pixels = book.image_size();
  std::vector<float> filters, pixels;
  for (int f = 0; f < book.n_filters; ++f) {
    double squares = 0;
    for (int k = 0; k < area; ++k) squares += std::pow(key(f).uniform(k) - 0.4, 2);
    for (int k = 0; k < area; ++k)
      filters.push_back((key(f).uniform(k) - 0.4) / std::sqrt(squares));
  }
  for (int p = 0; p < kImages * n_pixels; ++p) {
    const bool inked = key.uniform(2 * p) < std::pow(p / n_pixels / (kImages - 1.0), 3);
    pixels.push_back(inked ? key.uniform(2 * p + 1) - 0.2 : 0);
  }
  book.filters = filters.data();
  const Matrix images = matrix_of(pixels, n_pixels);

  Matcher matcher(book);
  Row image;
  std::vector<Match> matches;
  std::vector<int32_t> expected;
  for (int r = 0; r < kImages; ++r) {
    images.read_row(r, image);
    matcher.match(image, -INFINITY, matches);
    check_matches(book, &pixels[r * n_pixels], matches);
    std::erase_if(matches, [](const Match& match) { return match.cosine <= 0.25f; });
    for (int column : code_of(book, matches)) expected.push_back(column);
  }
  expect(joined(encode({3}, book, {0.25, false, false}, images)) == expected, "codes are right");

  const Codes one = encode({1}, book, {0.5, true, true}, images);
  expect(joined(one) == joined(encode({3}, book, {0.5, true, true}, images)), "threads agree");
  expect(std::ranges::max(one.sizes) <= book.grid * book.grid, "a cell holds one bit");

  // Whole numbers, so that an offset is exact.
  std::vector<float> whole = pixels, lifted;
  for (float& value : whole) {
    value = std::round(value * 256);
    lifted.push_back(value + 7 * (1 + lifted.size() % book.channels));
  }
  const auto levelled = [&](const std::vector<float>& values) {
    return joined(encode({3}, book, {0.25, false, false, true, 0.3}, matrix_of(values, n_pixels)));
  };
  expect(levelled(lifted) == levelled(whole), "the background's level changes nothing");

  // Every stamp is the same constant, so every covered pixel is too.
  std::ranges::fill(filters, 0.5f);
  const std::vector<float> all_bits(book.n_columns(), 1.f);
  std::vector<float> drawn(n_pixels);
  draw({1}, book, matrix_of(all_bits, book.n_columns()), drawn.data());
  expect(std::ranges::max(drawn) == 0.5f, "overlapping stamps are averaged");
}

}  // namespace

int main() {
  // filters, n_filters, window, grid, height, width, channels
  check({nullptr, 2, 3, 1, 1, 1});
  check({nullptr, 7, 5, 4, 1, 33});
  check({nullptr, 1, 2, 3, 17, 1});
  check({nullptr, 33, 4, 18, 7, 9});
  check({nullptr, 6, 9, 2, 3, 4});
  check({nullptr, 30, 5, 18, 28, 28});
  check({nullptr, 5, 3, 8, 70, 65});
  check({nullptr, 3, 2, 2, 1, 1, 3});
  check({nullptr, 11, 5, 6, 9, 17, 3});
  check({nullptr, 6, 4, 9, 6, 33, 7});
  std::printf("check_encoder: passed\n");
}
