#include "encoder/where.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace boltz::encoder {

Placer::Placer(const Codebook& book, const Selection& selection)
    : book_(book),
      selection_(selection),
      row_of_(book.height),
      col_of_(book.width),
      best_(selection.one_per_cell ? book.grid * book.grid : 0),
      bits_(ceil_div(book.n_columns(), 64)) {}

void Placer::place(std::vector<Match>& matches, std::vector<int32_t>& columns) {
  select(matches);
  if (matches.empty()) return;
  lay_grid(matches);
  if (selection_.one_per_cell) {
    for (const Match& match : matches) {
      const Match*& best = best_[cell(match)];
      if (!best || match.cosine > best->cosine) best = &match;
    }
  }
  for (const Match& match : matches) {
    if (selection_.one_per_cell) {
      if (best_[cell(match)] != &match) continue;
      best_[cell(match)] = nullptr;
    }
    const unsigned column = cell(match) * book_.n_filters + match.filter;
    bits_[column / 64] |= uint64_t(1) << column % 64;
  }
  for (int word = 0; word < int(bits_.size()); ++word) {
    for_each_bit(std::exchange(bits_[word], 0), [&](int k) { columns.push_back(64 * word + k); });
  }
}

void Placer::select(std::vector<Match>& matches) {
  double cut = selection_.threshold;
  if (selection_.quantile && !matches.empty()) {
    // No cosine lies between an interpolated quantile and the cosine just below it.
    cosines_.clear();
    for (const Match& match : matches) cosines_.push_back(match.cosine);
    const auto below = cosines_.begin() + size_t(selection_.threshold * (cosines_.size() - 1));
    std::nth_element(cosines_.begin(), below, cosines_.end());
    cut = *below;
  }
  size_t n = 0;
  for (const Match match : matches) {
    matches[n] = match;
    n += match.cosine > cut;
  }
  matches.resize(n);
}

// Lengths are multiplied by the number of pixels, which makes the centre a whole number: a pixel
// that lies exactly on a cell's edge is then not rounded across it.
void Placer::lay_grid(const std::vector<Match>& kept) {
  const int64_t n = kept.size();
  int64_t centre_y = 0, centre_x = 0;
  for (const Match& match : kept) {
    centre_y += match.y;
    centre_x += match.x;
  }
  double squared_radius = 0;
  for (const Match& match : kept) {
    const double dy = n * match.y - centre_y, dx = n * match.x - centre_x;
    squared_radius = std::max(squared_radius, dy * dy + dx * dx);
  }
  const double radius = squared_radius > 0 ? std::sqrt(squared_radius) : 1, grid = book_.grid;
  const auto divide = [&](std::vector<int>& cells, int64_t centre) {
    for (int64_t p = 0; p < int64_t(cells.size()); ++p) {
      cells[p] = int(std::clamp(((n * p - centre) * grid / radius + grid) / 2, 0.0, grid - 1));
    }
  };
  divide(row_of_, centre_y);
  divide(col_of_, centre_x);
}

}  // namespace boltz::encoder
