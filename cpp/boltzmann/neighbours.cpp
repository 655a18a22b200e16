#include "boltzmann/neighbours.hpp"

#include "core/simd.hpp"

namespace boltz::boltzmann {
namespace {

using Letters = uint8_t __attribute__((vector_size(4 * kLanes)));
constexpr int kLettersPerVector = sizeof(Letters);
constexpr int kMostByteCount = 255;
constexpr int64_t kRowsPerTask = 64;  // which meet a group of others while that is in cache

// Adds to each lane the sites at which the row agrees with that lane's sequence.
void add_matches(const uint8_t* row, const Letters* group, int n_sites, int32_t* matches) {
  for (int first = 0; first < n_sites; first += kMostByteCount) {
    Letters counts{};
    const int end = std::min(n_sites, first + kMostByteCount);
#pragma GCC unroll 4
    for (int site = first; site < end; ++site) counts -= Letters(group[site] == row[site]);
    uint8_t bytes[kLettersPerVector];
    std::memcpy(bytes, &counts, sizeof bytes);
    for (int lane = 0; lane < kLettersPerVector; ++lane) matches[lane] += bytes[lane];
  }
}

}  // namespace

std::vector<int64_t> count_neighbours(const Context& context, const uint8_t* codes, int64_t n_rows,
                                      int n_sites, int most_differences) {
  // A group holds one sequence in each lane, and a vector for each site.
  const int64_t n_groups = ceil_div<int64_t>(n_rows, kLettersPerVector);
  std::vector<Letters> groups(n_groups * n_sites);
  for (int64_t r = 0; r < n_rows; ++r) {
    Letters* group = &groups[r / kLettersPerVector * n_sites];
    for (int site = 0; site < n_sites; ++site)
      group[site][r % kLettersPerVector] = codes[r * n_sites + site];
  }
  std::vector<int64_t> counts(n_rows);
  const int64_t rows_per_wave = 4 * kRowsPerTask * context.n_threads;
  for (int64_t first = 0; first < n_rows; first += rows_per_wave) {
    context.poll();
    const int64_t n = std::min(rows_per_wave, n_rows - first);
    const double work = double(n) * groups.size();
    parallel_for(context, ceil_div(n, kRowsPerTask), work, [&](int64_t task, int) {
      const int64_t begin = first + task * kRowsPerTask;
      for (int64_t g = 0; g < n_groups; ++g) {
        const int n_lanes =
            int(std::min<int64_t>(kLettersPerVector, n_rows - g * kLettersPerVector));
        for (int64_t r = begin; r < std::min(n_rows, begin + kRowsPerTask); ++r) {
          int32_t matches[kLettersPerVector] = {}, n_near = 0;
          add_matches(codes + r * n_sites, &groups[g * n_sites], n_sites, matches);
          for (int lane = 0; lane < kLettersPerVector; ++lane)
            n_near += (lane < n_lanes) & (matches[lane] >= n_sites - most_differences);
          counts[r] += n_near;
        }
      }
    });
  }
  return counts;
}

}  // namespace boltz::boltzmann
