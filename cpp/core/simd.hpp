// Vectors of the widest kind that this build may use. No other file names an instruction set.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace boltz {

#if defined(__AVX2__)
inline constexpr int kLanes = 8;
#else
inline constexpr int kLanes = 4;
#endif

using Floats = float __attribute__((vector_size(4 * kLanes)));
using Ints = int32_t __attribute__((vector_size(4 * kLanes)));  // also what comparisons give
using Words = uint32_t __attribute__((vector_size(4 * kLanes)));

// Rows of floats are padded to a multiple of this, so that no kernel needs a scalar tail.
inline constexpr int kPadding = 8;

template <class T>
constexpr T ceil_div(T n, T divisor) {
  return (n + divisor - 1) / divisor;
}

constexpr int padded(int n) { return ceil_div(n, kPadding) * kPadding; }

template <class Vector = Floats>
inline Vector load(const void* source) {
  Vector v;
  std::memcpy(&v, source, sizeof v);
  return v;
}

// The floats at `source` in lanes whose top bit is set, and 0 in the others.
inline Floats load_where(Words top_bits, const float* source) {
#if defined(__AVX2__)
  return _mm256_maskload_ps(source, __m256i(top_bits));
#else
  return Floats(load<Ints>(source) & (Ints(top_bits) >> 31));
#endif
}

// A typed store, unlike memcpy, lets the compiler keep pointers and counts in registers across it.
inline void store(float* target, Floats v) {
  typedef float Unaligned __attribute__((vector_size(4 * kLanes), aligned(4)));
  *reinterpret_cast<Unaligned*>(target) = v;
}

inline Floats broadcast(float x) { return x - Floats{}; }
inline Floats to_floats(Ints v) { return __builtin_convertvector(v, Floats); }
inline Floats abs(Floats x) { return Floats(Ints(x) & 0x7fffffff); }

// Both give b when either argument is NaN.
inline Floats min(Floats a, Floats b) {
#if defined(__AVX2__)
  return _mm256_min_ps(a, b);
#else
  return a < b ? a : b;
#endif
}

inline Floats max(Floats a, Floats b) {
#if defined(__AVX2__)
  return _mm256_max_ps(a, b);
#else
  return a > b ? a : b;
#endif
}

inline Floats sqrt(Floats x) {
  for (int lane = 0; lane < kLanes; ++lane) x[lane] = __builtin_sqrtf(x[lane]);
  return x;
}

inline float sum(Floats v) {
#if defined(__AVX2__)
  const __m128 x = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
#else
  const Floats x = v;
#endif
  const auto pairs = x + __builtin_shufflevector(x, x, 2, 3, 2, 3);
  return pairs[0] + pairs[1];
}

// Bit k is set when lane k of a comparison is true.
inline unsigned bit_mask(Ints truth) {
#if defined(__AVX2__)
  return _mm256_movemask_ps(Floats(truth));
#elif defined(__SSE2__)
  return _mm_movemask_ps(Floats(truth));
#else
  const Ints bits = truth & Ints{1, 2, 4, 8};
  return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

template <class Visit>
inline void for_each_bit(uint64_t bits, Visit&& visit) {
  for (; bits; bits &= bits - 1) visit(std::countr_zero(bits));
}

// Transposes a square of kLanes vectors in place.
inline void transpose(Floats (&rows)[kLanes]) {
#if defined(__AVX2__)
  Floats a[8], b[8];
  for (int k = 0; k < 8; k += 2) {
    a[k] = _mm256_unpacklo_ps(rows[k], rows[k + 1]);
    a[k + 1] = _mm256_unpackhi_ps(rows[k], rows[k + 1]);
  }
  for (int k = 0; k < 8; k += 4) {
    for (int m = 0; m < 2; ++m) {
      b[k + 2 * m] = _mm256_shuffle_ps(a[k + m], a[k + m + 2], 0x44);
      b[k + 2 * m + 1] = _mm256_shuffle_ps(a[k + m], a[k + m + 2], 0xee);
    }
  }
  for (int k = 0; k < 4; ++k) {
    rows[k] = _mm256_permute2f128_ps(b[k], b[k + 4], 0x20);
    rows[k + 4] = _mm256_permute2f128_ps(b[k], b[k + 4], 0x31);
  }
#else
  for (int round = 0; round < 2; ++round) {
    const Floats a = rows[0], b = rows[1], c = rows[2], d = rows[3];
    rows[0] = __builtin_shufflevector(a, c, 0, 4, 1, 5);
    rows[1] = __builtin_shufflevector(a, c, 2, 6, 3, 7);
    rows[2] = __builtin_shufflevector(b, d, 0, 4, 1, 5);
    rows[3] = __builtin_shufflevector(b, d, 2, 6, 3, 7);
  }
#endif
}

// Treats subnormal floats as zero on this thread while it lives: decaying velocities reach them,
// and arithmetic on them is slow.
class FlushSubnormals {
 public:
  FlushSubnormals() : saved_(read()) { write(saved_ | kFlags); }
  ~FlushSubnormals() { write(saved_); }
  FlushSubnormals(const FlushSubnormals&) = delete;

 private:
#if defined(__SSE2__)
  static constexpr uint64_t kFlags = 0x8040;
  static uint64_t read() { return _mm_getcsr(); }
  static void write(uint64_t flags) { _mm_setcsr(unsigned(flags)); }
#elif defined(__aarch64__)
  static constexpr uint64_t kFlags = 1 << 24;
  static uint64_t read() {
    uint64_t flags;
    asm volatile("mrs %0, fpcr" : "=r"(flags));
    return flags;
  }
  static void write(uint64_t flags) { asm volatile("msr fpcr, %0" : : "r"(flags)); }
#else
  static constexpr uint64_t kFlags = 0;
  static uint64_t read() { return 0; }
  static void write(uint64_t) {}
#endif
  uint64_t saved_;
};

}  // namespace boltz
