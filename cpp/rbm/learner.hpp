// Turns the statistics of a step into changes of the parameters.
//
// Every objective here has a gradient of one form. Row r of the data or the chains gives a
// scalar weight w_r and a hidden signal e_r (for the likelihood: w = +-1 / rows, e = w p(h | v)):
//   dW_i = s_i sum_r (v_ri - m_i)(e_r - w_r l)    db_i = s_i sum_r w_r v_ri - dW_i . l
//   dc = sum_r e_r - sum_i m_i dW_i
// with step sizes s and, when centred, offsets m and l. The part of dW with m_i has rank one and
// goes to the network's Drift, so a step touches only the units that are on in some row. Whitening
// acts on each e_r - w_r l, and a unit's bias factor multiplies the first term of its db.
#pragma once

#include "core/blocked.hpp"
#include "rbm/column_index.hpp"
#include "rbm/whitening.hpp"

namespace boltz {

// What training keeps beside the parameters. Velocities are null without momentum.
struct Optimizer {
  struct OfBlock {
    const float* step_sizes = nullptr;  // s
    const float* offset = nullptr;      // m, or null for zeros
    float* weight_velocity = nullptr;
    float* bias_velocity = nullptr;
    const float* bias_factors = nullptr;  // null for ones
  };
  std::vector<OfBlock> blocks;     // as the network's
  float* hidden_offset = nullptr;  // l, or null for zeros
  float* hidden_velocity = nullptr;
  DenseView hidden_axes;  // of the whitening
  int n_axes = 0;
  float* rate_share = nullptr;  // of the trust region; null for a rate that is given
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

  // The step's gradient is multiplied by `scale`.
  void begin_step(int n_signals, float scale = 1);

  // Sets row r's weight w, and its signal e from signal(j). Rows may be set in parallel.
  template <class Signal>
  void set_signal(int r, float weight, Signal signal) {
    weights_[r] = scale_ * weight;
    bias_signals_[r] = prepare_signal(weight, signal, signals_[r]);
  }

  // Steps a label unit, given sum_r v_r e_r and sum_r v_r w_r. These come from the caller because
  // a row's signal differs from class to class. It overwrites the signal, and may run in parallel.
  void step_label(int unit, float* signal, float weight);

  // Steps the features and the hidden biases, and ends the step.
  void step(std::span<const Phase> phases);

  // Moves l towards the mean of the data's hidden means.
  void track_hidden_mean(DenseView means, const Batch& data);

  // Moves the whitening's axes towards those of the same means.
  void track_hidden_axes(DenseView means, int n_rows);

  // Writes all that is pending into the network's arrays. False if a parameter has diverged.
  bool settle();

 private:
  struct Scratch {
    ColumnIndex index;
    Dense gradient;
    BlockedProduct product;
  };

  // Writes e - w l, scaled and whitened, and returns what it adds to the bias of a unit that is on.
  template <class Signal>
  float prepare_signal(float weight, Signal signal, float* out) const {
    for (int j = 0; j < net_.width(); j += kLanes)
      store(out + j, scale_ * (signal(j) - weight * load(hidden_offset_ + j)));
    whitening_.apply(out);
    return scale_ * weight - dot(out, hidden_offset_, net_.width());
  }

  // What a bias factor adds to the gradient of a bias, given sum_r w_r v_r.
  float bias_boost(int b, int unit, float mean_gap) const {
    const float* factors = optimizer_.blocks[b].bias_factors;
    return factors ? (factors[unit] - 1) * mean_gap : 0;
  }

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
  Whitening whitening_;
  Dense centred_;  // the rows that it tracks

  float scale_ = 1;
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
