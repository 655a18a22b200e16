#include "rbm/rounded.hpp"

namespace boltz {

float quantum_for(float largest) {
  const int exponent = std::ilogb(std::clamp(largest, 0x1p-5f, 0x1p60f));
  return std::ldexp(0x1p-9f, exponent - std::clamp(exponent, 0, 3));
}

float largest_weight(const Context& context, const Block& block) {
  PerWorker<float> parts(context);
  for_each_row(context, block.size, block.width() / 4, [&](int i, int worker) {
    parts[worker] = std::max(parts[worker], peak_of(block.weights[i], block.width()));
  });
  return parts.highest();
}

// A weight has outgrown the quantum. The next pass will have a larger one.
void RoundedRows::clip(int slot, const float* weights) {
  const auto clipped = [&](int j) {
    return min(max(load(weights + j) / quantum_, broadcast(-kMostShort)), broadcast(kMostShort));
  };
  Shorts* out = rows_[slot];
  for (int j = 0; j < width_; j += kPadding) *out++ = narrow(clipped(j), clipped(j + kLanes));
}

}  // namespace boltz
