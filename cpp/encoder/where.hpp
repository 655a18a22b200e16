// From matches to a code: their cells on a grid that spans the object.
#pragma once

#include <vector>

#include "encoder/what.hpp"

namespace boltz::encoder {

class Placer {
 public:
  Placer(const Codebook& book, bool one_per_cell);

  // Appends the code's columns in ascending order. May drop some of `matches`.
  void place(std::vector<Match>& matches, std::vector<int32_t>& columns);

 private:
  void lay_grid(const std::vector<Match>& kept);
  void keep_best_of_each_cell(std::vector<Match>& matches);
  int cell(const Match& match) const { return row_of_[match.y] * book_.grid + col_of_[match.x]; }

  Codebook book_;
  bool one_per_cell_;
  std::vector<int> row_of_, col_of_;  // the grid's row for each y, and its column for each x
  std::vector<float> best_;           // cosine of each cell
  std::vector<uint64_t> bits_;        // the code; all clear between images
  std::vector<int> n_before_;         // the bits in the words before each
  std::vector<double> offsets_;       // from the centre, of each y and then of each x
  std::vector<unsigned> unsorted_;    // the column of each match
};

}  // namespace boltz::encoder
