#include "rbm/initialize.hpp"

namespace boltz {

void initialize(const Context& context, const Network& net, int block_number,
                std::span<const float> deviations, std::span<const float> means, Key key) {
  constexpr int kParts = 32;
  const Block& block = net.blocks[block_number];
  const int64_t n = block.size;
  const int width = net.width();
  std::vector<float> mean_inputs(size_t(kParts) * width);
  parallel_for(context, kParts, double(n) * width, [&](int64_t part, int) {
    Random random(key(part));
    float* mean_input = &mean_inputs[part * width];
    for (int64_t i = n * part / kParts; i < n * (part + 1) / kParts; ++i) {
      float* w = block.weights[i];
      for (int j = 0; j < width; j += kLanes) {
        const Floats weight = (random.uniform() - 0.5f) * (std::sqrt(12.f) * deviations[i]);
        store(w + j, weight);
        store(mean_input + j, load(mean_input + j) + means[i] * weight);
      }
      std::fill(w + net.n_hidden, w + width, 0.f);
    }
  });
  for (size_t k = 0; k < mean_inputs.size(); ++k) net.hidden_bias[k % width] -= mean_inputs[k];
}

}  // namespace boltz
