// Random streams named by keys, so that a result never depends on which thread drew it.
#pragma once

#include <cstdint>

#include "core/math.hpp"

namespace boltz {

// Names a stream. Key(seed)(step)(tile) hashes each level into the one before.
class Key {
 public:
  explicit Key(uint64_t seed) : hash_(mix(seed + kGolden)) {}
  Key operator()(uint64_t child) const { return Key(hash_ ^ mix(child * kGolden + 1)); }

  // Term n of the SplitMix64 sequence that starts from this key.
  uint64_t bits(uint64_t n = 0) const { return mix(hash_ + (n + 1) * kGolden); }
  double uniform(uint64_t n = 0) const { return (double(bits(n) >> 12) + 0.5) * 0x1p-52; }

 private:
  static constexpr uint64_t kGolden = 0x9e3779b97f4a7c15;
  static uint64_t mix(uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }
  uint64_t hash_;
};

// One xoshiro128++ generator (Blackman and Vigna) in each lane.
class Random {
 public:
  explicit Random(Key key) {
    uint64_t seeds[2 * kLanes];
    for (int n = 0; n < 2 * kLanes; ++n) seeds[n] = key.bits(n);
    std::memcpy(state_, seeds, sizeof state_);
  }

  Words bits() {
    const Words first = state_[0];
    return rotate(high_bits(), 7) + first;
  }

  // The cheaper xoshiro128+, whose four lowest bits are weak.
  Words high_bits() {
    auto& [a, b, c, d] = state_;
    const Words result = a + d, shifted = b << 9;
    c ^= a;
    d ^= b;
    b ^= c;
    a ^= d;
    c ^= shifted;
    d = rotate(d, 11);
    return result;
  }

  // In (0, 1]. Steps near 0 are 2^-31, where the probabilities of sparse models lie.
  Floats uniform() { return to_floats(Ints(bits() >> 1)) * 0x1p-31f + 0x1p-32f; }

  Floats exponential() { return -log(uniform()); }

  // Box-Muller. The cosine of a uniform angle has the law of the sine of one in (-pi/2, pi/2).
  Floats normal() {
    const Floats x = (uniform() - 0.5f) * 3.14159265f, x2 = x * x;
    Floats sine = x2 * (-1.f / 39916800) + 1.f / 362880;
    for (float coefficient : {-1.f / 5040, 1.f / 120, -1.f / 6, 1.f})
      sine = sine * x2 + coefficient;
    return sqrt(max(Floats{}, 2.f * exponential())) * sine * x;
  }

  // True in each lane with probability sigmoid(input).
  Ints bernoulli(Floats input) { return uniform() * (1.f + exp(-input)) <= 1.f; }

 private:
  static Words rotate(Words x, int k) { return (x << k) | (x >> (32 - k)); }
  Words state_[4];
};

}  // namespace boltz
