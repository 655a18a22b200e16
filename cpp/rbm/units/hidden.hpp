// Hidden units are 0 or 1. All that the engine knows of their law, given their input, is here.
#pragma once

#include <numbers>

#include "core/matrix.hpp"
#include "core/random.hpp"

namespace boltz::hidden_units {

inline Floats mean(Floats input) { return sigmoid(input); }

// An input that is cut off where its unit has long been saturated. Beside a huge one, such as an
// outlier's, any further term would be lost to rounding.
inline Floats bounded(Floats input) { return max(broadcast(-1e3f), min(input, broadcast(1e3f))); }

// log sum_h exp(h . input) over `width` units, where input(j) is the vector from unit j on.
template <class Input>
double log_normalizer(int width, Input&& input) {
  return sum_softplus(width, input);
}

inline double log_normalizer_without_input(int width) { return width * std::numbers::ln2; }

template <class Input>
void sample(int width, Input input, Key key, float* out) {
  Random random(key);
  for (int j = 0; j < width; j += kLanes)
    store(out + j, random.bernoulli(input(j)) ? broadcast(1) : Floats{});
}

// The same, given their means.
inline void sample_means(int width, const float* means, Key key, float* out) {
  Random random(key);
  for (int j = 0; j < width; j += kLanes)
    store(out + j, random.uniform() <= load(means + j) ? broadcast(1) : Floats{});
}

inline double n_states(int n_units) { return std::exp2(n_units); }

// Lists the units that are on in the state of this number.
inline void write_state(uint64_t number, Row& out) {
  out.clear();
  for_each_bit(number, [&](int unit) { out.push_back({unit, 1}); });
}

}  // namespace boltz::hidden_units
