// Gradient steps with momentum and weight decay, at a cost that follows the rows they touch:
//   velocity = momentum * velocity + rate * (gradient - decay * weight);  weight += velocity
// A row without a gradient follows a linear map, so its idle steps are made all at once, when it
// is next needed. Biases do not decay.
#pragma once

#include <vector>

#include "core/dense.hpp"

namespace boltz {

struct StepRule {
  float rate = 0, momentum = 0, decay = 0;
};

// An array of parameters and, unless the momentum is zero, their velocities.
struct Trainable {
  float* position = nullptr;
  float* velocity = nullptr;

  Trainable at(int64_t k) const { return {position + k, velocity ? velocity + k : nullptr}; }

  void step(int j, Floats gradient, StepRule rule) const {
    const Floats x = load(position + j);
    Floats move = rule.rate * (gradient - rule.decay * x);
    if (velocity) store(velocity + j, move += rule.momentum * load(velocity + j));
    store(position + j, x + move);
  }

  void step_bias(float gradient, StepRule rule) const {
    float move = rule.rate * gradient;
    if (velocity) *velocity = move += rule.momentum * *velocity;
    *position += move;
  }
};

// Different threads may work on different units.
class Descent {
 public:
  Descent(int n_units, int width, Trainable weights, Trainable bias, StepRule rule)
      : width_(width), weights_(weights), bias_(bias), rule_(rule), idle_(1) {
    if (weights.velocity || rule.decay) made_.resize(n_units);
  }

  bool is_lazy() const { return !made_.empty(); }
  Trainable weights(int unit) const { return weights_.at(int64_t(unit) * width_); }
  Trainable bias(int unit) const { return bias_.at(unit); }

  // Brings a unit up to date.
  void refresh(int unit) {
    if (is_lazy() && made_[unit] != now()) catch_up(unit);
  }

  // Makes one more step, which is an idle one for every unit until its gradient is added.
  void begin_step();

  // These add a gradient, in any number of parts, to this step of a unit that is up to date.
  void add_to_bias(int unit, float gradient) const {
    const auto [b, u] = bias(unit);
    *b += rule_.rate * gradient;
    if (u) *u += rule_.rate * gradient;
  }

  // add_gradient(factor, add) must call add(j, factor * part) for vectors j of the gradient.
  template <class AddGradient>
  void add_to_weights(int unit, AddGradient add_gradient) const {
    const Trainable row = weights(unit);
    if (!row.velocity) return add_gradient(rule_.rate, add_to(row.position));
    add_gradient(rule_.rate, [row](int j, Floats move) {
      add_to(row.position)(j, move);
      add_to(row.velocity)(j, move);
    });
  }

 private:
  // The effect of some number of idle steps: `wv` is the part of a velocity that reaches its
  // weight, and so on. `b` and `u` are a bias and its velocity.
  struct Idle {
    double ww = 1, wv = 0, vw = 0, vv = 1, bu = 0, uu = 1;
  };

  int now() const { return int(idle_.size()) - 1; }
  void catch_up(int unit);

  int width_;
  Trainable weights_, bias_;
  StepRule rule_;
  std::vector<Idle> idle_;  // by number of steps
  std::vector<int> made_;   // the number of steps that each unit has made
};

}  // namespace boltz
