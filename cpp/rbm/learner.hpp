// Turns the statistics of a step into changes of the parameters.
//
// Every objective here has a gradient of one form. Row r of the data or the chains gives a
// scalar weight w_r and a hidden signal e_r (for the likelihood: w = +-1 / rows, e = w p(h | v)):
//   dW_i = s_i sum_r (v_ri - m_i)(e_r - w_r l)    db_i = s_i sum_r w_r v_ri - dW_i . l
//   dc = sum_r e_r - sum_i m_i dW_i
// with step sizes s and, when centred, offsets m and l. The part of dW with m_i has rank one and
// goes to the network's Drift, so a step touches only the units that are on in some row.
#pragma once

#include "core/blocked.hpp"
#include "rbm/column_index.hpp"

namespace boltz {

// What training keeps beside the parameters. Velocities are null without momentum.
struct Optimizer {
  struct OfBlock {
    const float* step_sizes = nullptr;  // s
    const float* offset = nullptr;      // m, or null for zeros
    float* weight_velocity = nullptr;
    float* bias_velocity = nullptr;
  };
  std::vector<OfBlock> blocks;     // as the network's
  float* hidden_offset = nullptr;  // l, or null for zeros
  float* hidden_velocity = nullptr;
};

// The first n_rows of a batch, whose signals follow those of the phases before.
struct Phase {
  const Batch& batch;
  int n_rows;
};

class Learner {
 public:
  // Hooks itself into `net` until settle(). A variance rate above 0 trains the variances of the
  // units that have them.
  Learner(const Context& context, Network& net, const Optimizer& optimizer, StepRule rule,
          float variance_rate = 0);

  // Brings every site of the batch's features up to date, so that its weights can be read.
  void refresh(const Batch& batch);

  void begin_step(int n_signals);

  // Sets row r's weight w, and its signal e from signal(j). Rows may be set in parallel.
  template <class Signal>
  void set_signal(int r, float weight, Signal signal) {
    Floats along_offset{};
    for (int j = 0; j < net_.width(); j += kLanes) {
      const Floats l = load(hidden_offset_ + j), centred = signal(j) - weight * l;
      store(signals_[r] + j, centred);
      along_offset += centred * l;
    }
    weights_[r] = weight;
    bias_signals_[r] = weight - sum(along_offset);
  }

  // A step moves the chains' visible inputs by a multiple of their own error: the gain. Unbounded
  // units overshoot and diverge when that is large, as it is when hidden units switch together.
  // This shortens the step to hold the gain to `limit`. The chains' signals start at `first_chain`.
  void limit_gain(int first_chain, float limit);

  // Steps a label unit, given sum_r v_r e_r and sum_r v_r w_r. These come from the caller because
  // a row's signal differs from class to class. Units may step in parallel.
  void step_label(int unit, const float* signal, float weight);

  // Steps the features and the hidden biases, and ends the step.
  void step(std::span<const Phase> phases);

  // Moves l towards the mean of the data's hidden means.
  void track_hidden_mean(DenseView means, const Batch& data);

  // Writes all that is pending into the network's arrays. False if a parameter has diverged.
  bool settle();

 private:
  struct Scratch {
    ColumnIndex index;
    Dense gradient;
    BlockedProduct product;
  };

  // Each steps the units of feature block b in a range.
  void step_sparse(int b, std::span<const Phase> phases, Range range, bool long_columns,
                   Scratch& scratch);
  void step_dense(int b, std::span<const Phase> phases, Range range, Scratch& scratch);

  void step_variance(int b, int unit, const float* gradient, float mean_gap, float square_gap);
  void step_shared(std::span<const Phase> phases);
  void start_drift();

  const Context& context_;
  Network& net_;
  Optimizer optimizer_;
  StepRule rule_;
  float variance_rate_;
  std::vector<Descent> descents_;  // by block
  PerWorker<Scratch> scratch_;

  Dense signals_;                    // e - w l, by row
  std::vector<float> weights_;       // w
  std::vector<float> bias_signals_;  // w - (e - w l) . l, which a row adds to its units' biases
  std::vector<float> zeros_;
  float* hidden_offset_;

  // Vectors with an entry for each hidden unit.
  enum {
    kDrift,
    kDriftVelocity,
    // m'W, the hidden input of the mean row. Weight decay shrinks it, and a centred model must not
    // shift for that, so each step adds the loss to the hidden biases. It is tracked step by step,
    // since computing it would read every weight.
    kMeanInput,
    kMeanInputVelocity,
    kSignalSum,        // of this step's signals
    kSharedSignalSum,  // the same, each times its row's share of the drift
    kVectors
  };
  Dense vectors_;
  std::vector<std::vector<float>> drift_shares_;  // -s m, by block
  float mean_row_share_ = 0;                      // of the drift: m . shares
  float drift_bias_velocity_ = 0;
  Drift drift_{};
};

}  // namespace boltz
