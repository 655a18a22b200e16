// The unknown sites of one row. Given its known values, they and the hidden units form a small RBM
// of their own. Its states are enumerated if they are few, and otherwise sampled by annealed runs.
#pragma once

#include <functional>

#include "rbm/classes.hpp"

namespace boltz {

// How hard the holes of a row are sampled.
struct Effort {
  int least_runs = 1, most_runs = 1;  // between these, as many as take about half a millisecond
  int n_cooling = 1;                  // the sweeps of a run from no weights to the model's
  int n_measured = 1;                 // and those that follow, which are averaged
  int most_cooling = 0;  // cooling is doubled up to this, while the runs' weights disagree
  uint64_t seed = 0;
  bool by_content = false;  // a row's known values choose its random numbers, and not its position

  // An estimate for a typical row of a batch.
  double cycles(const Network& net, const Batch& batch) const;
};

class Holes {
 public:
  // One state. What it leaves unsampled is given by its conditional mean.
  struct State {
    const float* input;  // to the hidden units, from the features and any known label
    const float* hidden;
    std::span<const double> classes;  // empty unless the label is unknown
    std::span<const float> values;    // of the unknown units, in the order of their columns
  };
  using Observe = std::function<void(const State&, double* totals)>;

  // Takes row r of a batch, the hidden input of its known features, and its class or kNoClass.
  void start(const Network& net, const Classes& classes, const Batch& batch, int r,
             const float* input, int label);

  // Has observe() add `size` figures of each state to the totals of that state or of its run.
  // `needs_input` rules out the enumeration of hidden states, which have no input.
  void explore(const Effort& effort, int64_t row_number, int size, bool needs_input,
               const Observe& observe);

  // The results of that: how many totals there are, and each one's figures and share of the weight.
  int n_outcomes() const { return int(shares_.size()); }
  double figure(int outcome, int k) const { return figures_[size_t(outcome) * size_ + k]; }
  double share(int outcome) const { return shares_[outcome]; }
  double mean(int k) const;

  double free_energy() const { return known_energy_ - log_total_ - log_volume_; }
  double deviation() const { return deviation_; }  // of the runs' log weights; 0 if exact

  // The logarithm of the sum over the holes' states given a hidden state, in the data's own units.
  double log_sum_given(const Row& hidden) { return set_hidden(hidden) + log_volume_; }

  // The values that one run ends with.
  std::span<const float> draw(const Effort& effort, int64_t row_number);

  int n_units() const { return int(values_.size()); }

  // Appends values of the unknown units, in the data's own units.
  void append(const auto& values, std::vector<float>& out) const {
    for (const auto& [block, units, first] : sites_) {
      for (int i = units.begin; i < units.end; ++i) {
        const Entry unit{i, float(values(first + i - units.begin))};
        out.push_back(std::visit([&](const auto& x) { return x.to_data(unit); }, block->units));
      }
    }
  }

 private:
  struct Site {
    const Block* block;
    Range units;
    int first;  // of its values
  };

  Key key_of(const Effort& effort, int64_t row_number) const;
  int n_labels() const { return std::max(1, int(posterior_.size())); }
  double* add_outcome(double log_weight);
  void weigh_outcomes(double power);
  State state(std::span<const float> values) const;

  void enumerate_visible(uint64_t n_states, const Observe& observe);
  void enumerate_hidden(const Observe& observe);
  void sample_runs(int n_runs, int n_cooling, int n_measured, Key key, const Observe& observe);

  // Returns the run's log weight, if it `weighs`.
  double cool(int n_sweeps, bool weighs, Key key);
  void sample_hidden(float beta, Key key);
  void sample_sites(float beta, Key key);
  void follow_values();

  template <class Visit>
  void for_each_site_input(float beta, Visit visit);
  double log_normalizer(float beta);
  double set_hidden(const Row& hidden);
  double log_weight(float beta);
  const float* input_at(float beta);
  const float* with_label(const float* input);

  const Network* net_ = nullptr;
  const Classes* classes_ = nullptr;
  std::vector<Site> sites_;
  uint64_t content_ = 0;
  double known_energy_ = 0;
  double log_volume_ = 0;  // of the holes in the data's units, for each unit of the engine's

  // Hidden inputs: of the known values; with the holes at their means without weights, where
  // cooling starts; with their present values; between those two; and with the present label.
  enum { kKnown, kStart, kInput, kMixed, kLabelled, kMeans, kHidden, kVectors };
  Dense vectors_, site_input_;
  std::vector<float> values_, means_;
  std::vector<double> posterior_;
  int label_ = 0;
  Row scratch_;

  int size_ = 0;
  std::vector<double> figures_, shares_;  // the shares are log weights until they are weighed
  double log_total_ = 0, deviation_ = 0;
};

}  // namespace boltz
