#include "encoder/where.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace boltz::encoder {

Placer::Placer(const Codebook& book, bool one_per_cell)
    : book_(book),
      one_per_cell_(one_per_cell),
      row_of_(book.height),
      col_of_(book.width),
      best_(one_per_cell ? book.grid * book.grid : 0),
      bits_(ceil_div(book.n_columns(), 64)),
      n_before_(bits_.size()) {}

void Placer::place(std::vector<Match>& matches, std::vector<int32_t>& columns) {
  if (matches.empty()) return;
  lay_grid(matches);
  if (one_per_cell_) keep_best_of_each_cell(matches);

  unsorted_.resize(matches.size());
  std::ranges::transform(matches, unsorted_.begin(), [&](const Match& match) {
    return cell(match) * book_.n_filters + match.filter;
  });

  // Setting bits merges repeats, and the bits before a column's give its place in the order.
  for (const unsigned column : unsorted_) bits_[column / 64] |= uint64_t(1) << column % 64;
  int n = 0;
  for (size_t word = 0; word < bits_.size(); ++word)
    n_before_[word] = std::exchange(n, n + std::popcount(bits_[word]));
  columns.resize(columns.size() + n);
  int32_t* code = &columns[columns.size() - n];
  for (const unsigned column : unsorted_) {
    const uint64_t lower = bits_[column / 64] & ((uint64_t(1) << column % 64) - 1);
    code[n_before_[column / 64] + std::popcount(lower)] = int32_t(column);
  }
  std::ranges::fill(bits_, 0);
}

// Of equal cosines, the first in reading order stays.
void Placer::keep_best_of_each_cell(std::vector<Match>& matches) {
  for (const Match& match : matches) best_[cell(match)] = -1;
  for (const Match& match : matches)
    best_[cell(match)] = std::max(best_[cell(match)], match.cosine);
  size_t n = 0;
  for (const Match match : matches) {
    if (match.cosine < best_[cell(match)]) continue;
    best_[cell(match)] = INFINITY;
    matches[n++] = match;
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
  offsets_.resize(row_of_.size() + col_of_.size());
  double *dy = offsets_.data(), *dx = dy + book_.height, squared_radius = 0;
  for (int y = 0; y < book_.height; ++y) dy[y] = double(n) * y - centre_y;
  for (int x = 0; x < book_.width; ++x) dx[x] = double(n) * x - centre_x;
  for (const auto& [y, x, filter, cosine] : kept)
    squared_radius = std::max(squared_radius, dy[y] * dy[y] + dx[x] * dx[x]);
  const double radius = squared_radius > 0 ? std::sqrt(squared_radius) : 1, grid = book_.grid;
  const auto divide = [&](std::vector<int>& cells, const double* offsets) {
    for (size_t p = 0, size = cells.size(); p < size; ++p)
      cells[p] =
          std::clamp(int((std::clamp(offsets[p], -radius, radius) * grid / radius + grid) / 2), 0,
                     int(grid) - 1);
  };
  divide(row_of_, dy);
  divide(col_of_, dx);
}

}  // namespace boltz::encoder
