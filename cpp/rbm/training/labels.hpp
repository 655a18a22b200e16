// The part of a classifier's step that depends on the classes.
#pragma once

#include "rbm/chains.hpp"
#include "rbm/classes.hpp"
#include "rbm/training/learner.hpp"

namespace boltz {

// The first of some chains, and the weight of each in a step.
struct WeightedChains {
  Chains& chains;
  std::vector<float> weights = {};
};

// The objective is discriminative * log p(y | x) + generative * log p(x, y).
class LabelStep {
 public:
  LabelStep(const Context& context, const Network& net, Learner& learner, float discriminative,
            float generative)
      : context_(context),
        net_(net),
        learner_(learner),
        discriminative_(discriminative),
        generative_(generative),
        classes_(net),
        scratch_(context) {}

  // Sets the signals of the data's rows, given their hidden input from the features, which it
  // replaces by their hidden means.
  void set_signals(const Batch& data, std::span<const int32_t> labels, DenseView input);

  // Then steps the label units. The chains' inputs must have given way to their hidden means.
  void step(std::span<const WeightedChains> chains);

  // A row's label, or else one that is drawn given its hidden input.
  int completed(int label, const float* input, double uniform) const;

 private:
  struct Scratch {
    Dense signal;
    std::vector<double> log_posterior;
  };

  void set_signal(int r, int label, float scale, float* input, int run, Scratch& scratch);

  const Context& context_;
  const Network& net_;
  Learner& learner_;
  float discriminative_, generative_;
  Classes classes_;
  PerWorker<Scratch> scratch_;

  // For each class, and each of a few fixed runs of rows: the sums of t_y p(h | x, y) and of t_y.
  int n_runs_ = 0;
  Dense class_signals_;
  std::vector<float> class_weights_;
};

}  // namespace boltz
