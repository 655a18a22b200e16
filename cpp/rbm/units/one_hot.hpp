// Checks that data suits softmax units.
#pragma once

#include "core/statistics.hpp"

namespace boltz {

struct OneHotReport {
  std::vector<uint8_t> lacks_groups;  // for each row
  Position first_invalid;             // a group that is neither missing nor one-hot
};

OneHotReport check_one_hot(const Context& context, const Matrix& X,
                           std::span<const int32_t> group_starts);

}  // namespace boltz
