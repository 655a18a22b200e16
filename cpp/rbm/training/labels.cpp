#include "rbm/training/labels.hpp"

namespace boltz {

void LabelStep::set_signals(const Batch& data, std::span<const int32_t> labels, DenseView input) {
  const int n = data.size(), width = net_.width(), n_classes = net_.n_classes;
  n_runs_ = std::min({16, ceil_div(n, 3), std::max(2, (1 << 20) / width / n_classes)});
  class_signals_.resize(int64_t(n_runs_) * n_classes, width);
  class_weights_.assign(size_t(n_runs_) * n_classes, 0);
  parallel_for(context_, n_runs_, n * (width * (2. + n_classes)), [&](int run, int worker) {
    std::fill_n(class_signals_[int64_t(run) * n_classes], int64_t(n_classes) * width, 0.f);
    const Range rows = part_of(n, run, n_runs_);
    for (int r = rows.begin; r < rows.end; ++r)
      set_signal(r, labels[r], data.weight(r) / n, input[r], run, scratch_[worker]);
  });
}

// The signal is sum_y t_y p(h | x, y), with t_y = (generative + discriminative) [y is the label]
// - discriminative p(y | x), times `scale`. Without a label, p(y | x) stands for [y is the label],
// and only the generative term is left.
void LabelStep::set_signal(int r, int label, float scale, float* input, int run, Scratch& scratch) {
  const int width = net_.width(), n_classes = net_.n_classes;
  scratch.log_posterior.assign(n_classes, 0);
  if (discriminative_ > 0 || label == kNoClass)
    classes_.log_posterior(input, scratch.log_posterior);
  scratch.signal.resize(2, width);
  float *signal = scratch.signal[0], *mean = scratch.signal[1];
  std::fill_n(signal, 2 * width, 0.f);
  for (int y = 0; y < n_classes; ++y) {
    const double posterior = std::exp(scratch.log_posterior[y]);
    const double share = label == kNoClass ? posterior : y == label;
    const float t = float(scale * (generative_ * share + discriminative_ * (share - posterior)));
    // Too small to change a float, as is usual for a wrong class.
    if (std::abs(t) <= 0x1p-24f * scale && share < 0x1p-24) continue;
    const int64_t place = int64_t(run) * n_classes + y;
    class_weights_[place] += t;
    float* total = class_signals_[place];
    classes_.for_each_hidden(input, y, [=, share = float(share)](int j, Floats p) {
      add_to(signal)(j, t * p);
      add_to(total)(j, t * p);
      add_to(mean)(j, share * p);
    });
  }
  learner_.set_signal(r, scale * generative_, from(signal));
  std::copy_n(mean, width, input);
}

void LabelStep::step(std::span<const WeightedChains> chains) {
  const int width = net_.width();
  const auto step_unit = [&](int unit, int worker) {
    Dense& signal = scratch_[worker].signal;
    signal.resize(1, width);
    Row terms;  // the class's sums; and then the chains in which the unit is on
    double weight = 0;
    for (int run = 0; run < n_runs_; ++run) {
      terms.push_back({run * net_.n_classes + unit / net_.units_per_class(), 1});
      weight += class_weights_[terms.back().index];
    }
    add_rows(terms, class_signals_, 0, width, from_zero, into(signal.data));
    for (const auto& [set, weights] : chains) {
      terms.clear();
      for (int c = 0; c < int(weights.size()); ++c) {
        if (!has_unit(set.visible.labels().rows[c], unit)) continue;
        terms.push_back({c, weights[c]});
        weight += weights[c];
      }
      add_rows(terms, set.input, 0, width, from(signal.data), into(signal.data));
    }
    learner_.step_label(unit, signal.data, float(weight));
  };
  for_each_row(context_, net_.labels().size, (n_runs_ + 40.) * width / 4, step_unit);
  classes_.update();
}

int LabelStep::completed(int label, const float* input, double uniform) const {
  if (label != kNoClass) return label;
  std::vector<double> posterior(net_.n_classes);
  return classes_.draw(input, uniform, posterior);
}

}  // namespace boltz
