// Class labels given the features: p(y | x) is proportional to exp(d_y) prod_j (1 + exp(a_j +
// U_yj)), where a is the hidden input from the features.
#pragma once

#include "rbm/hidden.hpp"

namespace boltz {

// The label block by class: U_y and d_y sum the units that are on for class y.
class Classes {
 public:
  explicit Classes(const Network& net) : net_(net) { update(); }

  // Call it after the label block changes.
  void update();

  // Writes log p(y | x) for each class.
  void log_posterior(const float* input, std::span<double> out) const;

  // p(h | x, y), for vector j.
  Floats hidden(const float* input, int y, int j) const {
    return hidden_units::mean(load(input + j) + load(weights_[y] + j));
  }

  // out += factor * p(h | x, y). A factor too small to change a float near `scale` is skipped,
  // which is the usual case for a wrong class.
  void add_hidden(const float* input, int y, float factor, float scale, float* out) const {
    if (std::abs(factor) < 0x1p-24f * scale) return;
    for (int j = 0; j < net_.width(); j += kLanes) {
      store(out + j, load(out + j) + factor * hidden(input, y, j));
    }
  }

 private:
  const Network& net_;
  Dense weights_;
  std::vector<double> bias_;
};

// Each writes one row for each row of X.
void predict_exact(const Context& context, const Network& net, const Matrix& X,
                   double* log_posterior);

// The label units' means given p(h | x), computed with the labels off.
void predict_mean_field(const Context& context, const Network& net, const Matrix& X,
                        DenseView means);

// How often each label unit is on, over Gibbs sweeps with the features clamped. If X is
// part of a longer input, `first_row` says where it starts, which chooses its random numbers.
void predict_gibbs(const Context& context, const Network& net, const Matrix& X, int n_sweeps,
                   int64_t first_row, Key key, DenseView counts);

}  // namespace boltz
