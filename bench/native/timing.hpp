// The clock, and the arithmetic limit of one core.
#pragma once

#include <algorithm>
#include <chrono>

#include "core/simd.hpp"

namespace boltz {

template <class Body>
double median_seconds(Body body) {
  double times[5];
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    body();
    time = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  return times[2];
}

// Multiply-adds a second, from registers.
inline double peak_rate() {
  constexpr int kChains = 12, kSteps = 2'000'000;
  volatile float opaque = 0.5f;
  return double(kChains) * kSteps * kLanes / median_seconds([&] {
           const Floats factor = broadcast(opaque);
           Floats chains[kChains];
           for (int k = 0; k < kChains; ++k) chains[k] = factor * float(k);
           for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
             for (Floats& chain : chains) chain = chain * factor + factor;
           }
           for (Floats chain : chains) opaque = std::min(0.5f, sum(chain));
         });
}

}  // namespace boltz
