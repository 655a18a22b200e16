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

#include "rbm/training/descent.hpp"
#include "rbm/training/row_sums.hpp"
#include "rbm/training/signals.hpp"
#include "rbm/training/whitening.hpp"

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
  const Batch* batch;
  int n_rows;
};

class Learner {
 public:
  // Hooks itself into `net` until settle(). A variance rate above 0 trains the variances of the
  // units that have them.
  Learner(const Context& context, Network& net, const Optimizer& optimizer, StepRule rule,
          float variance_rate = 0);

  // A step is begun, given its signals and closed here. A Pass then takes it to the features'
  // weights, and ends it. Its gradient is multiplied by `scale`.
  void begin_step(int n_signals, float scale = 1);

  // Sets row r's weight w, and its signal e from signal(j). Rows may be set in parallel.
  template <class Signal>
  void set_signal(int r, float weight, Signal signal) {
    row_terms_[r] = {prepare_signal(weight, signal, signals_.exact()[r]), scale_ * weight};
    signals_.measure(r);
  }

  // Steps a label unit, given sum_r v_r e_r and sum_r v_r w_r. These come from the caller because
  // a row's signal differs from class to class. It overwrites the signal, and may run in parallel.
  void step_label(int unit, float* signal, float weight);

  // Steps the hidden biases and the drift. The batches must stay as they are until the step ends.
  void close_step(std::span<const Phase> phases, Key key);

  // When the step ends, l moves towards these hidden means of its first phase. With `with_axes`,
  // the whitening's axes move towards theirs.
  void follow(DenseView means, bool with_axes) {
    means_ = means;
    follows_axes_ = with_axes;
  }

  void end_step();
  bool has_open_step() const { return !phases_.empty(); }

  // What a pass needs to know of the step in block b. A phase that is dense, and beyond fixed
  // point, takes a matrix product for each tile. The others are listed by unit.
  bool needs_tiles(int b) const { return has_open_step() && steps_[b].has_product; }
  double n_entries(int b) const { return has_open_step() ? steps_[b].n_entries : 0; }

  // Calls visit(rows, the number of the first one's signal).
  template <class Visit>
  void for_each_sparse_phase(int b, Visit visit) const {
    for (int first = 0; const auto& [batch, n_rows] : phases_) {
      const States& states = batch->blocks[b];
      if (b < net_.n_feature_blocks() && !takes_product(states))
        visit(std::span(states.rows).first(n_rows), first);
      first += n_rows;
    }
  }

  struct Scratch {
    Dense gradient, gaps;
  };

  // Different threads may step and refresh different units. A unit is refreshed before it is read.
  void step_dense(int b, Range tile, Scratch& scratch);
  void step_unit(int b, int unit, std::span<const Entry> signal_rows) {
    if (!signal_rows.empty()) add_column(b, unit, signal_rows);
  }
  void refresh(int b, int unit) { descents_[b].refresh(unit); }
  bool is_lazy() const { return descents_[0].is_lazy(); }

  // Fetches what a visit to a unit reads beside its weights.
  void prefetch_state(int b, int unit) const {
    for (const float* values :
         {static_cast<const float*>(net_.blocks[b].bias), net_.blocks[b].drift_shares,
          optimizer_.blocks[b].step_sizes, optimizer_.blocks[b].bias_factors}) {
      if (values) __builtin_prefetch(values + unit);
    }
    if (const float* velocity = descents_[b].weights(unit).velocity)
      prefetch(velocity, net_.width());
  }

  // Zeros unless a block is centred.
  const float* drift() const { return net_.drift ? net_.drift->weights : zeros_.data(); }

  // Writes all that is pending into the network's arrays. Returns the largest magnitude among the
  // weights that passes round, or infinity if a parameter has diverged.
  float settle();

 private:
  struct RowTerms {
    float bias;    // w - (e - w l) . l, which a row adds to its units' biases
    float weight;  // w
  };

  struct BlockStep {
    bool has_product = false;
    Values values = Values::kBinary;  // of the other phases
    double n_entries = 0;
  };

  static bool takes_product(const States& states) {
    return states.is_dense && states.values == Values::kAny;
  }

  // Writes e - w l, scaled and whitened, and returns what it adds to the bias of a unit that is on.
  template <class Signal>
  float prepare_signal(float weight, Signal signal, float* out) const {
    for (int j = 0; j < net_.width(); j += kLanes)
      store(out + j, scale_ * (signal(j) - weight * load(hidden_offset_ + j)));
    whitening_.apply(out);
    return scale_ * weight - dot(out, hidden_offset_, net_.width());
  }

  void add_column(int b, int unit, std::span<const Entry> signal_rows);
  void add_dense_row(int b, int unit, const float* gradient);

  // Given the sums of the row terms, each times the unit's value.
  void add_to_bias(int b, int unit, RowTerms sums);

  void step_variance(int b, int unit, const float* gradient, float mean_gap, float square_gap);
  void step_shared();
  void track_hidden_mean(DenseView means, const Batch& data);
  void track_hidden_axes(DenseView means, int n_rows);
  void start_drift();

  const Context& context_;
  Network& net_;
  Optimizer optimizer_;
  StepRule rule_;
  float variance_rate_;
  std::vector<Descent> descents_;  // by block
  Whitening whitening_;
  Dense centred_;  // the rows that it tracks

  float scale_ = 1;
  Signals signals_;  // e - w l
  std::vector<RowTerms> row_terms_;
  RowSums row_sums_;
  std::vector<Phase> phases_;
  std::vector<BlockStep> steps_;
  DenseView means_;
  bool follows_axes_ = false;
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
