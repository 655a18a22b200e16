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
      bits_(ceil_div(book.n_columns(), 64)) {}

void Placer::place(std::vector<Match>& matches, std::vector<int32_t>& columns) {
  if (matches.empty()) return;
  lay_grid(matches);
  if (one_per_cell_) keep_best_of_each_cell(matches);

  unsorted_.resize(matches.size());
  std::ranges::transform(matches, unsorted_.begin(), [&](const Match& match) {
    return cell(match) * book_.n_filters + match.filter;
  });

  // Setting bits sorts the columns and merges repeats. A word has few bits, so four are read
  // whether they are there or not: a loop that stopped at the last would be mispredicted.
  for (const unsigned column : unsorted_) bits_[column / 64] |= uint64_t(1) << column % 64;
  const size_t start = columns.size();
  columns.resize(start + matches.size() + 4);
  int32_t* next = &columns[start];
  for (int word = 0; word < int(bits_.size()); ++word) {
    uint64_t bits = std::exchange(bits_[word], 0);
    int32_t* const end = next + std::popcount(bits);
    do {
      for (int k = 0; k < 4; ++k, bits &= bits - 1) *next++ = 64 * word + std::countr_zero(bits);
    } while (bits);
    next = end;
  }
  columns.resize(next - columns.data());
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
