// Elementary functions on vectors, good to a few units in the last place of a float.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "core/simd.hpp"

namespace boltz {

// Exactly 0 below -87.7, and saturates at e^88.
inline Floats exp(Floats x) {
  x = min(broadcast(88.f), max(broadcast(-88.f), x));
  const Floats shifted = x * 1.44269504f + kRounder;
  const Floats n = shifted - kRounder;
  const Floats r = x - n * 0.693359375f + n * 2.12194440e-4f;  // x - n log 2, in two exact parts
  const Floats r2 = r * r;  // terms in pairs make a shorter chain than Horner's
  const Floats high = (r * (1.f / 120) + 1.f / 24) + r2 * (1.f / 720);
  const Floats series = 1.f + (r + r2 * ((r * (1.f / 6) + 0.5f) + r2 * high));
  return series * Floats((Words(shifted) + 127) << 23);
}

// Bounds of e^y for any y within `error` of x, which are 6% further apart than they need be. A
// float's bits, read as an integer, interpolate its logarithm linearly between powers of two.
class ExpBounds {
 public:
  // x is clamped to +-60, which leaves room for this much.
  static constexpr float kMostError = 25;

  explicit ExpBounds(float error)
      : above_(int(std::fmin(error, kMostError) * kPerNat) + 1024),
        below_(above_ + int(0.0861f * 0x1p23f)) {}

  struct Pair {
    Floats lower, upper;
  };

  Pair operator()(Floats x) const {
    x = max(broadcast(-60.f), min(x, broadcast(60.f)));  // NaN becomes 60
    const Ints bits = __builtin_convertvector(x * kPerNat + 0x1p23f * 127, Ints);
    return {Floats(bits - below_), Floats(bits + above_)};
  }

 private:
  static constexpr float kPerNat = 0x1p23f * 1.44269504f;
  int above_, below_;
};

// For positive, normal x.
inline Floats log(Floats x) {
  const Ints exponent = Ints(Words(x) - 0x3f3504f3) >> 23;  // leaves a mantissa in [2^-1/2, 2^1/2)
  const Floats mantissa = Floats(Words(x) - (Words(exponent) << 23));
  const Floats t = (mantissa - 1.f) / (mantissa + 1.f), t2 = t * t;  // log m = 2 atanh t
  const Floats series = ((t2 * (2.f / 7) + 2.f / 5) * t2 + 2.f / 3) * t2 + 2.f;
  return to_floats(exponent) * 0.693147181f + t * series;
}

// Exactly 0 below -87.
inline Floats sigmoid(Floats x) { return x < -87.f ? Floats{} : 1.f / (1.f + exp(-x)); }

inline double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

// The sum of log(1 + e^x) over x = input(0), input(kLanes), ... below n. Each term is
// max(x, 0) + log(1 + e^-|x|), and the second parts share one logarithm through their product.
template <class Input>
inline double sum_softplus(int n, Input&& input) {
  constexpr int kRun = 32 * kLanes;
  double total = 0;
  for (int begin = 0; begin < n; begin += kRun) {
    Floats linear{}, excess{};  // the product is 1 + excess, which keeps small terms precise
    Floats terms[32];
    const int n_terms = ceil_div(std::min(kRun, n - begin), kLanes);
    for (int k = 0; k < n_terms; ++k) {
      const Floats x = input(begin + k * kLanes);
      linear += max(Floats{}, x);
      terms[k] = exp(-abs(x));
    }
    for (int k = 0; k < n_terms; ++k) excess = excess * (terms[k] + 1.f) + terms[k];
    const Floats product = 1.f + excess;
    const Floats logs = log(product) + (excess - (product - 1.f)) / product;
    for (int lane = 0; lane < kLanes; ++lane) total += double(linear[lane]) + logs[lane];
  }
  return total;
}

template <class T>
double log_sum_exp(std::span<T> terms) {
  const double largest = *std::max_element(terms.begin(), terms.end());
  double total = 0;
  for (double term : terms) total += std::exp(term - largest);
  return largest + std::log(total);
}

}  // namespace boltz
