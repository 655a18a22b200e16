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

  // The class that a uniform draw picks. Writes p(y | x) for each.
  int draw(const float* input, double uniform, std::span<double> posterior) const;

  const float* weights(int y) const { return weights_[y]; }
  double bias(int y) const { return bias_[y]; }

  // Calls visit(j, p(h | x, y)) for each vector j.
  template <class Visit>
  void for_each_hidden(const float* input, int y, Visit visit) const {
    const float* u = weights_[y];
    for (int j = 0, width = net_.width(); j < width; j += kLanes)
      visit(j, hidden_units::mean(load(input + j) + load(u + j)));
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
