// Vectors of the widest kind that this build may use. No other file names an instruction set.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace boltz {

#if defined(__AVX512BW__)
inline constexpr int kLanes = 16;
#elif defined(__AVX2__)
inline constexpr int kLanes = 8;
#else
inline constexpr int kLanes = 4;
#endif

using Floats = float __attribute__((vector_size(4 * kLanes)));
using Ints = int32_t __attribute__((vector_size(4 * kLanes)));  // also what comparisons give
using Words = uint32_t __attribute__((vector_size(4 * kLanes)));
using Shorts = int16_t __attribute__((vector_size(4 * kLanes)));
using Bytes = int8_t __attribute__((vector_size(4 * kLanes)));
using HalfBytes = int8_t __attribute__((vector_size(2 * kLanes)));
using Doubles = double __attribute__((vector_size(4 * kLanes)));
inline constexpr int kDoubleLanes = kLanes / 2;

// Rows are padded to a multiple of this, so that no kernel needs a scalar tail.
inline constexpr int kPadding = 2 * kLanes;

// 1.5 * 2^23. Adding it to a smaller float leaves the nearest integer in the low bits.
inline constexpr float kRounder = 12582912.f;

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
#if defined(__AVX512BW__)
  return _mm512_maskz_loadu_ps(_mm512_movepi32_mask(__m512i(top_bits)), source);
#elif defined(__AVX2__)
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
inline Ints lane_numbers() {
  Ints numbers{};
  for (int lane = 0; lane < kLanes; ++lane) numbers[lane] = lane;
  return numbers;
}
inline Floats to_floats(Ints v) { return __builtin_convertvector(v, Floats); }
inline Floats abs(Floats x) { return Floats(Ints(x) & 0x7fffffff); }

// Both give b when either argument is NaN.
inline Floats min(Floats a, Floats b) {
#if defined(__AVX512BW__)
  return _mm512_maskz_min_ps(0xffff, a, b);
#elif defined(__AVX2__)
  return _mm256_min_ps(a, b);
#else
  return a < b ? a : b;
#endif
}

inline Floats max(Floats a, Floats b) {
#if defined(__AVX512BW__)
  return _mm512_maskz_max_ps(0xffff, a, b);
#elif defined(__AVX2__)
  return _mm256_max_ps(a, b);
#else
  return a > b ? a : b;
#endif
}

inline Floats sqrt(Floats x) {
  for (int lane = 0; lane < kLanes; ++lane) x[lane] = __builtin_sqrtf(x[lane]);
  return x;
}

namespace detail {

// Lanes k... of a followed by b.
template <int... k, class Vector>
inline auto shuffle(Vector a, [[maybe_unused]] Vector b) {
#if __has_builtin(__builtin_shufflevector)
  return __builtin_shufflevector(a, b, k...);
#else  // GCC 11, whose own shuffle cannot shorten a vector
  if constexpr (sizeof...(k) * sizeof a[0] == sizeof a) {
    return __builtin_shuffle(a, b, decltype(a < b){k...});
  } else {
    using Lane = std::remove_reference_t<decltype(a[0])>;
    typedef Lane Part __attribute__((vector_size(sizeof(Lane) * sizeof...(k))));
    return Part{a[k]...};
  }
#endif
}

template <size_t kFirst, size_t... k>
inline auto lanes_from(auto v, std::index_sequence<k...>) {
  return shuffle<(kFirst + k)...>(v, v);
}

// Alternate lanes of a and b, from lane kFirst of each.
template <size_t kFirst, size_t... k>
inline Floats zip(Floats a, Floats b, std::index_sequence<k...>) {
  return shuffle<(kFirst + k / 2 + k % 2 * kLanes)...>(a, b);
}

}  // namespace detail

// Combines all the lanes into one, half against half.
inline auto fold(auto v, auto combine) {
  if constexpr (sizeof v > 16) {
    constexpr std::make_index_sequence<sizeof v / 8> half;
    return fold(combine(detail::lanes_from<0>(v, half), detail::lanes_from<half.size()>(v, half)),
                combine);
  } else {
    v = combine(v, detail::shuffle<2, 3, 2, 3>(v, v));
    return combine(v, detail::shuffle<1, 1, 1, 1>(v, v))[0];
  }
}

inline auto sum(auto v) {
  return fold(v, [](auto a, auto b) { return a + b; });
}

inline constexpr auto larger = [](auto a, auto b) { return a > b ? a : b; };

// Lane k is the sum of all[k].
inline Floats sums(const Floats* all) {
  Floats vectors[kLanes];
  for (int k = 0; k < kLanes; ++k) vectors[k] = all[k];
  constexpr std::make_index_sequence<kLanes> lanes;
#pragma GCC unroll 4
  for (int n = kLanes / 2; n > 0; n /= 2) {
    for (int k = 0; k < n; ++k) {
      const Floats a = vectors[k], b = vectors[k + n];
      vectors[k] = detail::zip<0>(a, b, lanes) + detail::zip<kLanes / 2>(a, b, lanes);
    }
  }
  return vectors[0];
}

// x * fraction / 2^15, to the nearest integer.
inline Shorts times_fraction(Shorts x, Shorts fraction) {
#if defined(__AVX512BW__)
  return Shorts(_mm512_mulhrs_epi16(__m512i(x), __m512i(fraction)));
#elif defined(__AVX2__)
  return Shorts(_mm256_mulhrs_epi16(__m256i(x), __m256i(fraction)));
#elif defined(__SSE2__)
  const __m128i high = _mm_mulhi_epi16(__m128i(x), __m128i(fraction));
  const __m128i low = _mm_srli_epi16(_mm_mullo_epi16(__m128i(x), __m128i(fraction)), 14);
  return Shorts(_mm_add_epi16(_mm_add_epi16(high, high), _mm_avg_epu16(low, __m128i{})));
#elif defined(__aarch64__)
  return vqrdmulhq_s16(x, fraction);
#else
  for (int k = 0; k < 2 * kLanes; ++k) x[k] = int16_t((x[k] * fraction[k] + 0x4000) >> 15);
  return x;
#endif
}

// x * sign, where that is -1, 0 or 1.
inline Shorts times_sign(Shorts x, Shorts sign) {
#if defined(__AVX2__) && !defined(__AVX512BW__)
  return Shorts(_mm256_sign_epi16(__m256i(x), __m256i(sign)));
#else
  return x * sign;
#endif
}

inline Bytes times_sign(Bytes x, Bytes sign) {
#if defined(__AVX2__) && !defined(__AVX512BW__)
  return Bytes(_mm256_sign_epi8(__m256i(x), __m256i(sign)));
#else
  return sign < 0 ? -x : x & (sign > 0);
#endif
}

inline Shorts to_shorts(HalfBytes x) {
#if defined(__AVX2__) && !defined(__AVX512BW__)
  return Shorts(_mm256_cvtepi8_epi16(__m128i(x)));
#else
  return __builtin_convertvector(x, Shorts);
#endif
}

// Of numbers that fit in a byte.
inline HalfBytes to_bytes(Shorts x) {
#if defined(__AVX2__) && !defined(__AVX512BW__)
  const __m256i both = __m256i(x);
  return HalfBytes(
      _mm_packs_epi16(_mm256_castsi256_si128(both), _mm256_extracti128_si256(both, 1)));
#else
  return __builtin_convertvector(x, HalfBytes);
#endif
}

inline Bytes join(HalfBytes low, HalfBytes high) {
#if defined(__AVX2__) && !defined(__AVX512BW__)
  return Bytes(_mm256_set_m128i(__m128i(high), __m128i(low)));
#else
  const HalfBytes halves[] = {low, high};
  return load<Bytes>(halves);
#endif
}

// table[index] in each lane, for indices below 16. The table repeats its 16 entries.
inline Bytes look_up(Bytes table, Bytes index) {
#if defined(__AVX512BW__)
  return Bytes(_mm512_shuffle_epi8(__m512i(table), __m512i(index)));
#elif defined(__AVX2__)
  return Bytes(_mm256_shuffle_epi8(__m256i(table), __m256i(index)));
#elif defined(__aarch64__)
  return vqtbl1q_s8(table, uint8x16_t(index));
#else
  for (int k = 0; k < 4 * kLanes; ++k) index[k] = table[index[k]];
  return index;
#endif
}

// The sums of neighbouring lanes.
inline Ints pair_sums(Shorts x) {
#if defined(__AVX512BW__)
  return Ints(_mm512_madd_epi16(__m512i(x), _mm512_set1_epi16(1)));
#elif defined(__AVX2__)
  return Ints(_mm256_madd_epi16(__m256i(x), _mm256_set1_epi16(1)));
#else
  return (Ints(Words(x) << 16) >> 16) + (Ints(x) >> 16);
#endif
}

// Bit k is set when lane k is negative, as a true comparison is.
inline unsigned bit_mask(Ints truth) {
#if defined(__AVX512BW__)
  return _mm512_movepi32_mask(__m512i(truth));
#elif defined(__AVX2__)
  return _mm256_movemask_ps(Floats(truth));
#elif defined(__SSE2__)
  return _mm_movemask_ps(Floats(truth));
#else
  const Ints bits = (truth < 0) & Ints{1, 2, 4, 8};
  return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

inline uint64_t bit_mask(Bytes truth) {
#if defined(__AVX512BW__)
  return _mm512_movepi8_mask(__m512i(truth));
#elif defined(__AVX2__)
  return uint32_t(_mm256_movemask_epi8(__m256i(truth)));
#elif defined(__SSE2__)
  return _mm_movemask_epi8(__m128i(truth));
#else
  uint64_t halves[2];
  std::memcpy(halves, &truth, sizeof halves);
  // The product gathers the top bit of each byte in the highest one.
  for (uint64_t& half : halves) half = (half & 0x8080808080808080) * 0x2040810204081 >> 56;
  return halves[0] | halves[1] << 8;
#endif
}

template <class Visit>
inline void for_each_bit(uint64_t bits, Visit&& visit) {
  for (; bits; bits &= bits - 1) visit(std::countr_zero(bits));
}

// Transposes a square of kLanes vectors in place.
inline void transpose(Floats (&rows)[kLanes]) {
#if defined(__AVX2__) && !defined(__AVX512BW__)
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
  constexpr std::make_index_sequence<kLanes> lanes;
#pragma GCC unroll 4
  for (int round = 1; round < kLanes; round *= 2) {
    Floats zipped[kLanes];
    for (int k = 0; k < kLanes / 2; ++k) {
      zipped[2 * k] = detail::zip<0>(rows[k], rows[k + kLanes / 2], lanes);
      zipped[2 * k + 1] = detail::zip<kLanes / 2>(rows[k], rows[k + kLanes / 2], lanes);
    }
    for (int k = 0; k < kLanes; ++k) rows[k] = zipped[k];
  }
#endif
}

// One turn of a loop that waits for another thread.
inline void relax() {
#if defined(__SSE2__)
  _mm_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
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
