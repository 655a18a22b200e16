// A group of replicas, as one mask for each spin with a bit for each replica that has it up.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "core/simd.hpp"

namespace boltz {

using Mask = uint32_t;

// A group fills a vector of Shorts. Replicas 2k and 2k + 1 are a pair: they share word k of the
// vector, and have bit k in the two halves of a mask.
inline constexpr int kGroupSize = 2 * kLanes;
inline constexpr Mask kFirstOfPairs = (1 << kLanes) - 1, kWholeGroup = kFirstOfPairs * 0x10001;

constexpr Mask bit_of(int replica) { return Mask(1) << (replica / 2 + replica % 2 * 16); }

// -1 for the replicas in a mask, and 0 for the others.
inline Shorts to_lanes(Mask mask) {
  const Shorts bits = Shorts((Words{} + 0x10001) << lane_numbers());
  return (Shorts(Words{} + mask) & bits) == bits;
}

// The replicas whose lane is negative.
inline Mask to_mask(Shorts lanes) {
  return bit_mask(Ints(Words(lanes) << 16)) | bit_mask(Ints(lanes)) << 16;
}

// For each replica, how many of mask(0) to mask(n - 1) hold it.
inline std::array<int, kGroupSize> count_by_replica(int n, auto&& mask) {
  constexpr int kMostAtOnce = 32767;
  std::array<int, kGroupSize> totals{};
  for (int64_t begin = 0; begin < n; begin += kMostAtOnce) {
    Shorts counts{};
    for (int64_t i = begin; i < n && i < begin + kMostAtOnce; ++i) counts -= to_lanes(mask(i));
    for (int replica = 0; replica < kGroupSize; ++replica) totals[replica] += counts[replica];
  }
  return totals;
}

// `spins` has a row of -1 and +1 for each replica. Spare replicas have all their spins down.
inline void pack(const int8_t* spins, int n_replicas, std::span<Mask> masks) {
  std::ranges::fill(masks, 0);
  for (int replica = 0; replica < n_replicas; ++replica, spins += masks.size()) {
    for (size_t i = 0; i < masks.size(); ++i) masks[i] |= spins[i] > 0 ? bit_of(replica) : 0;
  }
}

inline void unpack(std::span<const Mask> masks, int replica, int8_t* __restrict spins) {
  for (size_t i = 0; i < masks.size(); ++i) spins[i] = masks[i] & bit_of(replica) ? 1 : -1;
}

}  // namespace boltz
