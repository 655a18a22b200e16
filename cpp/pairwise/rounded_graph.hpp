// The terms of each spin's input in 16 bits, laid out for sweeps of a group of replicas.
#pragma once

#include <vector>

#include "core/simd.hpp"
#include "pairwise/graph.hpp"

namespace boltz {

// A number of 16 bits is cheaper to broadcast if a word holds it twice.
inline uint32_t twice(int value) { return uint16_t(value) * 0x10001u; }
inline Shorts every_lane(uint32_t pair) { return Shorts(Words{} + pair); }

// A site is a spin in its place in the SweepOrder.
struct RoundedGraph {
  static constexpr int kRun = 4;  // links are padded to whole runs, with ones to a vector of zeros
  static constexpr int kMostInput = 24576, kMostError = 4095;

  // A site's terms are whole multiples of a power of two, so small integers are exact.
  struct Scale {
    double per_unit;
    int error;  // the most that rounding changes the input of any site on this scale, in units
  };

  struct Link {
    uint32_t offset;    // of its site among Shorts, in units of 8 bytes
    uint32_t coupling;  // twice
  };

  struct Site {
    const Link *begin, *end;
    int spin, scale;
    uint32_t field;  // twice
  };

  explicit RoundedGraph(const SpinGraph& graph);
  RoundedGraph(const RoundedGraph&) = delete;

  int size() const { return exact.size(); }

  const SpinGraph& exact;
  std::vector<int> site_of;
  std::vector<Site> sites;
  std::vector<Scale> scales;
  std::vector<Link> links;
};

}  // namespace boltz
