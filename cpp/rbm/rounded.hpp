// Weights rounded to whole multiples of one quantum, in 16 bits.
#pragma once

#include "core/shorts.hpp"
#include "rbm/batch.hpp"

namespace boltz {

// In magnitude.
float largest_weight(const Context& context, const Block& block);

// A power of two, given that weight. It is 2^-9 if that is from 1 to 16.
// Beyond those it follows, and so leaves room for the largest to grow fourfold in one step.
float quantum_for(float largest);

// Those of a few units, each in a slot.
class RoundedRows {
 public:
  void start(int n_slots, int width, float quantum) {
    width_ = width;
    quantum_ = quantum;
    rows_.resize(n_slots, width);
    peaks_.resize(n_slots);
  }

  // Rounds one unit's weights, and meanwhile fetches those of another into cache.
  void round(int slot, const Block& block, int unit, int unit_ahead) {
    const float *weights = block.weights[unit],
                *ahead = block.weights[std::min(unit_ahead, block.size - 1)];
    Shorts* out = rows_[slot];
    const float scale = 1 / quantum_;
    Peak peak;
    for (int j = 0, width = width_; j < width; j += kPadding) {
      prefetch(ahead + j, kPadding);
      const Floats first = load(weights + j), second = load(weights + j + kLanes);
      peak.add(first, second);
      *out++ = narrow(scale * first, scale * second);
    }
    const float largest = peak.value();
    largest_ = std::max(largest_, largest);
    peaks_[slot] = int(std::min<float>(scale * largest + 1, kMostShort));
    if (scale * largest > kMostShort) [[unlikely]]
      clip(slot, weights);
  }

  float quantum() const { return quantum_; }
  const ShortRows& rows() const { return rows_; }

  // At least the largest magnitude in a row, or in any, in quanta.
  int peak(int slot) const { return peaks_[slot]; }
  int peak() const { return std::ranges::max(peaks_); }

  // The same among all the weights that were ever rounded, before rounding.
  float largest() const { return largest_; }

 private:
  void clip(int slot, const float* weights);

  int width_ = 0;
  float quantum_ = 1, largest_ = 0;
  ShortRows rows_;
  std::vector<int> peaks_;
};

}  // namespace boltz
