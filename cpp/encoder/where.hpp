// From matches to a code: keep the good ones, and place them on a grid that spans the object.
#pragma once

#include <vector>

#include "encoder/what.hpp"

namespace boltz::encoder {

class Placer {
 public:
  Placer(const Codebook& book, const Selection& selection);

  // Appends the code's columns in ascending order. Uses up `matches`.
  void place(std::vector<Match>& matches, std::vector<int32_t>& columns);

 private:
  void select(std::vector<Match>& matches);
  void lay_grid(const std::vector<Match>& kept);
  int cell(const Match& match) const { return row_of_[match.y] * book_.grid + col_of_[match.x]; }

  Codebook book_;
  Selection selection_;
  std::vector<float> cosines_;
  std::vector<int> row_of_, col_of_;  // the grid's row for each y, and its column for each x
  std::vector<const Match*> best_;    // of each cell; all null between images
  std::vector<uint64_t> bits_;        // of the code; all clear between images
};

}  // namespace boltz::encoder
