// Reductions across the lanes of a vector.
#pragma once

#include "core/simd.hpp"

namespace boltz {

// The largest lane, in every lane.
inline Floats spread_max(Floats v) {
#if defined(__AVX2__)
  v = max(v, __builtin_shufflevector(v, v, 4, 5, 6, 7, 0, 1, 2, 3));
  v = max(v, __builtin_shufflevector(v, v, 2, 3, 0, 1, 6, 7, 4, 5));
  return max(v, __builtin_shufflevector(v, v, 1, 0, 3, 2, 5, 4, 7, 6));
#else
  v = max(v, __builtin_shufflevector(v, v, 2, 3, 0, 1));
  return max(v, __builtin_shufflevector(v, v, 1, 0, 3, 2));
#endif
}

}  // namespace boltz
