#include "rbm/learner.hpp"

#include <atomic>

namespace boltz {
namespace {

constexpr double kLongColumn = 10;  // entries
constexpr int kDenseUnits = 96;     // fixed, because a product's rounding depends on its shape

Descent descent_of(const Layer& layer, LearningState::Velocities velocities, Rule rule) {
  return {layer.size,
          layer.width(),
          {layer.weights.data, velocities.weights},
          {layer.bias, velocities.bias},
          rule};
}

bool is_sound(const float* values, int n) {
  int sound = 1;
  for (int k = 0; k < n; ++k) sound &= std::abs(values[k]) < 1e12f;
  return sound;
}

void add_scaled(float* target, float scale, const float* source, int width) {
  for (int j = 0; j < width; j += kLanes)
    store(target + j, load(target + j) + scale * load(source + j));
}

}  // namespace

Learner::Learner(const Context& context, Network& net, LearningState state, Rule rule,
                 float variance_rate)
    : context_(context),
      net_(net),
      state_(state),
      rule_(rule),
      variance_rate_(variance_rate),
      features_(descent_of(net.features, state.features, rule)),
      labels_(descent_of(net.labels, state.labels, rule)),
      scratch_(context),
      zeros_(net.width()),
      hidden_offset_(state.hidden_offset ? state.hidden_offset : zeros_.data()) {
  if (features_.is_lazy()) net.features.descent = &features_;
  vectors_.resize(kVectors, net.width());
  std::fill_n(vectors_[0], kVectors * net.width(), 0.f);
  if (state.visible_offset) start_drift();
}

void Learner::start_drift() {
  const float* m = state_.visible_offset;
  double offset_share = 0;
  shares_.resize(net_.features.size);
  for (int i = 0; i < net_.features.size; ++i) {
    shares_[i] = -state_.step_sizes[i] * m[i];
    offset_share += double(m[i]) * shares_[i];
  }
  offset_share_ = float(offset_share);
  drift_ = {shares_.data(), vectors_[kDrift]};
  net_.features.drift = &drift_;
  if (rule_.decay == 0) return;
  Row offsets(net_.features.size);
  for (int i = 0; i < net_.features.size; ++i) offsets[i] = {i, m[i]};
  const int width = net_.width();
  parallel_for(context_, ceil_div(width, kSlice), offsets.size() * (width / 4.), [&](int t, int) {
    const int begin = t * kSlice, end = std::min(width, begin + kSlice);
    add_rows(offsets, net_.features.weights, begin, end, from_zero, into(vectors_[kMeanInput]));
    if (const Block velocity{state_.features.weights, width}; velocity.data) {
      add_rows(offsets, velocity, begin, end, from_zero, into(vectors_[kMeanInputVelocity]));
    }
  });
}

void Learner::refresh(const Batch& batch) {
  if (!features_.is_lazy()) return;
  const std::vector<Range> ranges = balanced_ranges(context_, net_.features, batch);
  parallel_for(context_, ranges.size(), batch.n_entries * (net_.width() / 8.), [&](int t, int) {
    const auto refresh_sites = [&](const auto& units) {
      for (const Row& row : batch.rows) {
        for (const Entry entry : within(row, ranges[t])) {
          const Range site = units.site(entry.index);
          for (int i = site.begin; i < site.end; ++i) features_.refresh(i);
        }
      }
    };
    std::visit(refresh_sites, net_.features.units);
  });
}

void Learner::begin_step(int n_signals) {
  signals_.resize(n_signals, net_.width());
  weights_.resize(n_signals);
  bias_signals_.resize(n_signals);
}

// The gain is the rate times the top eigenvalue of the second moment of (1, h - l). Its Frobenius
// norm is at least that, and is the root mean square of the products of independent chains.
void Learner::limit_gain(int first_chain, float limit) {
  const int n_signals = int(weights_.size()), n = n_signals - first_chain, width = net_.width();
  const Block chains = signals_.at(first_chain, 0);
  const double w = std::abs(weights_[first_chain]);
  double squares = 0;
  for (int r = 0; r < n; ++r)
    squares += std::pow(w + dot(chains[r], chains[(r + 1) % n], width) / w, 2);
  const double gain = rule_.rate * std::sqrt(n * squares);
  if (!(gain > limit)) return;
  const float factor = float(limit / gain);
  for (float& signal : std::span(signals_[0], signals_[n_signals])) signal *= factor;
  for (float& weight : weights_) weight *= factor;
  for (float& signal : bias_signals_) signal *= factor;
}

void Learner::step_label(int unit, const float* signal, float weight) {
  const int width = net_.width();
  const float* l = hidden_offset_;
  const float along_offset = dot(signal, l, width) - weight * dot(l, l, width);
  labels_.step_bias(unit, state_.label_step_size, weight - along_offset);
  labels_.step_weights(unit, state_.label_step_size, [&](auto finish) {
    for (int j = 0; j < width; j += kLanes) finish(j, load(signal + j) - weight * load(l + j));
  });
}

void Learner::step(std::span<const Phase> phases) {
  const Layer& layer = net_.features;
  double n_entries = 0;
  bool is_dense = false;
  for (const Phase& phase : phases) {
    n_entries += phase.n_rows * phase.batch.mean_length();
    is_dense |= phase.batch.is_dense;
  }
  std::vector<Range> ranges;
  if (is_dense) {
    for (int i = 0; i < layer.size; i += kDenseUnits) {
      ranges.push_back({i, std::min(layer.size, i + kDenseUnits)});
    }
  } else {
    ranges = balanced_ranges(context_, layer, phases[0].batch);
  }
  // The paths round differently, so the choice must not depend on the ranges.
  const bool long_columns = n_entries > kLongColumn * layer.size;
  parallel_for(context_, ranges.size() + 1, n_entries * net_.width() / 8,
               [&](size_t t, int worker) {
                 if (t == ranges.size()) return step_shared(phases);
                 if (is_dense) return step_dense(phases, ranges[t], scratch_[worker]);
                 step_sparse(phases, ranges[t], long_columns, scratch_[worker]);
               });
  features_.finish_step();
  labels_.finish_step();
}

void Learner::step_sparse(std::span<const Phase> phases, Range range, bool long_columns,
                          Scratch& scratch) {
  ColumnIndex& index = scratch.index;
  Dense& gradient = scratch.gradient;
  index.reset(range);
  int first = 0;
  for (const auto& [batch, n_rows] : phases) {
    index.add(batch, n_rows, first, range);
    first += n_rows;
  }
  const int width = net_.width();
  const auto step_bias = [&](ColumnIndex::Column column) {
    float gradient = 0;
    for (const auto [r, value] : column.entries) gradient += value * bias_signals_[r];
    features_.step_bias(column.unit, state_.step_sizes[column.unit], gradient);
  };
  const auto columns = index.sort();
  if (long_columns) {  // then keep a slice of the signals in cache
    std::ranges::for_each(columns, step_bias);
    const int n = int(columns.size());
    const auto entries = [&](int k) { return columns[k].entries; };
    gradient.resize(n, kSlice);
    for (int begin = 0; begin < width; begin += kSlice) {
      const int size = std::min(kSlice, width - begin);
      std::fill(gradient[0], gradient[n], 0.f);
      scratch.product.add(gradient, n, entries, signals_.at(0, begin), first, size);
      for (int k = 0; k < n; ++k) {
        features_.step_weights(columns[k].unit, state_.step_sizes[columns[k].unit],
                               [&](auto finish) {
                                 for (int j = 0; j < size; j += kLanes)
                                   finish(begin + j, load(gradient[k] + j));
                               });
      }
    }
    return;
  }
  for (size_t k = 0; k < columns.size(); ++k) {
    if (k + 1 < columns.size()) {
      const auto [weights, velocity] = features_.weights(columns[k + 1].unit);
      prefetch(weights, width);
      if (velocity) prefetch(velocity, width);
    }
    step_bias(columns[k]);
    features_.step_weights(columns[k].unit, state_.step_sizes[columns[k].unit], [&](auto finish) {
      add_rows(columns[k].entries, signals_, 0, width, from_zero, finish);
    });
  }
}

void Learner::step_dense(std::span<const Phase> phases, Range range, Scratch& scratch) {
  const int width = net_.width(), n = range.size();
  ColumnIndex& index = scratch.index;
  Dense& gradient = scratch.gradient;
  index.reset(range);
  gradient.resize(n, width);
  std::fill_n(gradient[0], size_t(n) * width, 0.f);
  float bias_gradient[kDenseUnits] = {}, mean_gap[kDenseUnits] = {}, square_gap[kDenseUnits] = {};
  int first = 0;
  for (const auto& [batch, n_rows] : phases) {
    if (batch.is_dense) {
      const Block v = batch.dense.at(0, range.begin);
      add_transposed_product(gradient, v, signals_.at(first, 0), n, width, n_rows);
      for (int r = 0; r < n_rows; ++r) {
        for (int k = 0; k < n; ++k) {
          bias_gradient[k] += bias_signals_[first + r] * v[r][k];
          mean_gap[k] += weights_[first + r] * v[r][k];
          square_gap[k] += weights_[first + r] * v[r][k] * v[r][k];
        }
      }
    } else {
      index.add(batch, n_rows, first, range);
    }
    first += n_rows;
  }
  for (const auto [i, entries] : index.sort()) {
    float* row = gradient[i - range.begin];
    add_rows(entries, signals_, 0, width, from(row), into(row));
    for (const auto [r, value] : entries)
      bias_gradient[i - range.begin] += value * bias_signals_[r];
  }
  for (int k = 0; k < n; ++k) {
    const int i = range.begin + k;
    if (variance_rate_) step_variance(i, gradient[k], mean_gap[k], square_gap[k]);
    features_.step_bias(i, state_.step_sizes[i], bias_gradient[k]);
    features_.step_weights(i, state_.step_sizes[i], [&](auto finish) {
      for (int j = 0; j < width; j += kLanes) finish(j, load(gradient[k] + j));
    });
  }
}

// A gradient step in the logarithm of a precision that holds the unit's conditional means fixed,
// so its weights and bias scale with it. The gaps are sum_r w_r x and sum_r w_r x^2.
void Learner::step_variance(int unit, const float* gradient, float mean_gap, float square_gap) {
  constexpr float kLowest = 0.25f, kHighest = 100, kLongestStep = 0.1f;
  const int width = net_.width();
  float& precision = std::get<Gaussian>(net_.features.units).precision[unit];
  float& bias = net_.features.bias[unit];
  float* w = net_.features.weights[unit];
  const float slope = dot(w, gradient, width) + (bias + dot(w, hidden_offset_, width)) * mean_gap -
                      precision * square_gap / 2;
  const float step = std::clamp(variance_rate_ * slope, -kLongestStep, kLongestStep);
  const float factor = std::clamp(precision * std::exp(step), kLowest, kHighest) / precision;
  precision *= factor;
  bias *= factor;
  for (int j = 0; j < width; j += kLanes) store(w + j, factor * load(w + j));
}

// The parameters that all features share: the hidden biases and the drift.
void Learner::step_shared(std::span<const Phase> phases) {
  const int width = net_.width();
  Row ones, shares;
  for (const auto& [batch, n_rows] : phases) {
    for (int r = 0; r < n_rows; ++r) {
      shares.push_back({int(ones.size()), batch.drift_share[r]});
      ones.push_back({int(ones.size()), 1});
    }
  }
  float *total = vectors_[kSignalSum], *by_share = vectors_[kOffsetSum];
  add_rows(ones, signals_, 0, width, from_zero, into(total));
  if (net_.features.drift) add_rows(shares, signals_, 0, width, from_zero, into(by_share));

  const Moving hidden_bias{net_.hidden_bias, state_.hidden_velocity};
  const Moving drift{vectors_[kDrift], vectors_[kDriftVelocity]};
  const Moving mean_input{vectors_[kMeanInput], vectors_[kMeanInputVelocity]};
  for (int j = 0; j < width; j += kLanes) {
    const Floats mean_gradient = offset_share_ * load(total + j) - load(by_share + j);  // m'dW
    const Floats decay = rule_.decay * load(mean_input.position + j);
    hidden_bias.step(j, load(total + j) - mean_gradient + decay, {rule_.rate, rule_.momentum});
    drift.step(j, load(total + j), rule_);
    mean_input.step(j, mean_gradient, rule_);
  }
  Moving{&drift_.bias, &drift_bias_velocity_}.step_bias(-dot(total, hidden_offset_, width), rule_);
}

void Learner::track_hidden_mean(Block probabilities, int n_rows) {
  constexpr float kRate = 0.01f;
  float* l = state_.hidden_offset;
  if (!l) return;
  Row mean(n_rows);
  for (int r = 0; r < n_rows; ++r) mean[r] = {r, kRate / n_rows};
  const auto kept = [l](int j) { return (1 - kRate) * load(l + j); };
  add_rows(mean, probabilities, 0, net_.width(), kept, into(l));
}

bool Learner::settle() {
  const int width = net_.width();
  const Layer& labels = net_.labels;
  std::atomic<bool> sound = is_sound(net_.hidden_bias, net_.n_hidden);
  for (int k = 0; k < labels.size; ++k) {
    if (!is_sound(labels.weights[k], width) || !is_sound(labels.bias + k, 1)) sound = false;
  }
  for_each_row(context_, net_.features.size, width / 2, [&](int i, int) {
    features_.refresh(i);
    const Moving w = features_.weights(i), b = features_.bias(i);
    if (net_.features.drift) {
      add_scaled(w.position, shares_[i], vectors_[kDrift], width);
      *b.position += shares_[i] * drift_.bias;
      if (w.velocity) {
        add_scaled(w.velocity, shares_[i], vectors_[kDriftVelocity], width);
        *b.velocity += shares_[i] * drift_bias_velocity_;
      }
    }
    if (!is_sound(w.position, width) || !is_sound(b.position, 1)) sound = false;
  });
  net_.features.descent = nullptr;
  net_.features.drift = nullptr;
  return sound;
}

}  // namespace boltz
