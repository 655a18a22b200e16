// The hidden signals of one step, a row for each row of the data and each chain. A unit's gradient
// is the sum of those of the rows in which it is on.
#pragma once

#include "core/shorts.hpp"
#include "rbm/batch.hpp"

namespace boltz {

class Signals {
 public:
  void resize(int n_rows, int width) {
    exact_.resize(n_rows, width);
    peaks_.resize(n_rows);
  }

  // A row is written here, and then measured.
  DenseView exact() const { return exact_; }
  void measure(int r) { peaks_[r] = peak_of(exact_[r], int(exact_.stride)); }

  // For the fixed-point copy, in which the largest signal has at least 1,000 levels.
  void choose_quantum() {
    run_ = std::clamp(int(peaks_.size()), 2, 32);
    quantum_ = std::max(1e-30f, std::ranges::max(peaks_)) / float(kMostShort / run_ - 1);
    rounded_.resize(peaks_.size(), int(exact_.stride));
  }

  // A signal is rounded up or down at random, so that the smallest keep their means.
  void round(int r, Key key) {
    const Floats noise = Random(key(r)).uniform() - 0.5f;
    const float *row = exact_[r], scale = 1 / quantum_;
    Shorts* out = rounded_[r];
    for (int j = 0, width = int(exact_.stride); j < width; j += kPadding)
      *out++ = narrow(scale * load(row + j) + noise, scale * load(row + j + kLanes) + noise);
  }

  // Calls add(j, part) with parts that sum to factor * the gradient, for each vector j.
  template <class Add>
  void add_gradient(std::span<const Entry> entries, Values values, float factor, Add add) const {
    const int width = int(exact_.stride);
    const auto scaled = [add](float scale) {
      return [add, scale](int j, Floats x) { add(j, scale * x); };
    };
    if (values == Values::kAny)
      return add_rows(entries, exact_, 0, width, from_zero, scaled(factor));
    const auto finish = [add = scaled(factor * quantum_)](int v, Shorts total) {
      widen(v * kPadding, total, add);
    };
    for_each_run(entries, run_, [&](std::span<const Entry> run) {
      rounded_.add(run, values == Values::kBinary, 0, 0, width / kPadding, from_no_shorts, finish);
    });
  }

 private:
  Dense exact_;
  std::vector<float> peaks_;
  ShortRows rounded_;
  float quantum_ = 1;
  int run_ = 1;  // so many signals cannot overflow
};

}  // namespace boltz
