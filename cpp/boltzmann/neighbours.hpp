// Counts the sequences of an alignment that resemble each of them.
#pragma once

#include <cstdint>
#include <vector>

#include "core/parallel.hpp"

namespace boltz::boltzmann {

// For each row, the rows that differ from it at `most_differences` sites or fewer, itself included.
std::vector<int64_t> count_neighbours(const Context& context, const uint8_t* codes, int64_t n_rows,
                                      int n_sites, int most_differences);

}  // namespace boltz::boltzmann
