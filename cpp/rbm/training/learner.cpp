#include "rbm/training/learner.hpp"

#include <utility>

namespace boltz {
namespace {

void add_scaled(float* target, float scale, const float* source, int width) {
  for (int j = 0; j < width; j += kLanes)
    store(target + j, load(target + j) + scale * load(source + j));
}

}  // namespace

Learner::Learner(const Context& context, Network& net, const Optimizer& optimizer, StepRule rule,
                 float variance_rate)
    : context_(context),
      net_(net),
      optimizer_(optimizer),
      rule_(rule),
      variance_rate_(variance_rate),
      whitening_(optimizer.hidden_axes, optimizer.n_axes, net.width()),
      steps_(net.blocks.size()),
      zeros_(net.width()),
      hidden_offset_(optimizer.hidden_offset ? optimizer.hidden_offset : zeros_.data()),
      drift_shares_(net.blocks.size()) {
  for (size_t b = 0; b < net.blocks.size(); ++b) {
    const Block& block = net.blocks[b];
    descents_.emplace_back(block.size, block.width(),
                           Trainable{block.weights.data, optimizer.blocks[b].weight_velocity},
                           Trainable{block.bias, optimizer.blocks[b].bias_velocity}, rule);
  }
  vectors_.resize(kVectors, net.width());
  std::fill_n(vectors_[0], kVectors * net.width(), 0.f);
  start_drift();
}

void Learner::start_drift() {
  const int width = net_.width();
  double mean_row_share = 0;
  drift_ = {vectors_[kDrift]};
  for (int b = 0; b < net_.n_feature_blocks(); ++b) {
    Block& block = net_.blocks[b];
    const Optimizer::OfBlock& own = optimizer_.blocks[b];
    if (!own.offset) continue;
    std::vector<float>& shares = drift_shares_[b];
    shares.resize(block.size);
    for (int i = 0; i < block.size; ++i) {
      shares[i] = -own.step_sizes[i] * own.offset[i];
      mean_row_share += double(own.offset[i]) * shares[i];
    }
    net_.drift = block.drift = &drift_;
    block.drift_shares = shares.data();
    if (rule_.decay == 0) continue;
    Row mean_row(block.size);
    for (int i = 0; i < block.size; ++i) mean_row[i] = {i, own.offset[i]};
    for_each_column_slice(context_, width, block.size, [&](int begin, int end) {
      const auto add_input = [&](DenseView rows, float* total) {
        add_rows(mean_row, rows, begin, end, from(total), into(total));
      };
      add_input(block.weights, vectors_[kMeanInput]);
      if (own.weight_velocity)
        add_input({own.weight_velocity, width}, vectors_[kMeanInputVelocity]);
    });
  }
  mean_row_share_ = float(mean_row_share);
}

void Learner::begin_step(int n_signals, float scale) {
  scale_ = scale;
  signals_.resize(n_signals, net_.width());
  row_terms_.resize(n_signals);
  for (Descent& descent : descents_) descent.begin_step();
}

void Learner::step_label(int unit, float* signal, float weight) {
  const int b = net_.n_feature_blocks();
  refresh(b, unit);
  add_to_bias(b, unit, {prepare_signal(weight, from(signal), signal), scale_ * weight});
  add_dense_row(b, unit, signal);
}

void Learner::close_step(std::span<const Phase> phases, Key key) {
  phases_.assign(phases.begin(), phases.end());
  for (int b = 0; b < net_.n_feature_blocks(); ++b) {
    BlockStep& step = steps_[b] = {};
    for (const auto& [batch, n_rows] : phases) {
      const States& states = batch->blocks[b];
      step.n_entries += n_rows * states.mean_length();
      step.has_product |= takes_product(states);
      if (!takes_product(states)) step.values = std::max(step.values, states.values);
    }
  }
  signals_.choose_quantum();
  for (int first = 0; const Phase& phase : phases) {
    for_each_row(context_, phase.n_rows, net_.width() / 2,
                 [&](int r, int) { signals_.round(first + r, key); });
    first += phase.n_rows;
  }
  step_shared();
}

void Learner::end_step() {
  if (has_open_step() && means_.data) {
    if (follows_axes_) track_hidden_axes(means_, std::min(phases_[0].n_rows, 100));
    track_hidden_mean(means_, *phases_[0].batch);
  }
  phases_.clear();
}

[[gnu::flatten]] void Learner::add_column(int b, int unit, std::span<const Entry> signal_rows) {
  refresh(b, unit);
  RowTerms sums{};
  for (const auto [r, value] : signal_rows) {
    sums.bias += value * row_terms_[r].bias;
    sums.weight += value * row_terms_[r].weight;
  }
  add_to_bias(b, unit, sums);
  descents_[b].add_to_weights(unit, [&](float rate, auto add) {
    signals_.add_gradient(signal_rows, steps_[b].values,
                          rate * optimizer_.blocks[b].step_sizes[unit], add);
  });
}

void Learner::add_dense_row(int b, int unit, const float* gradient) {
  descents_[b].add_to_weights(unit, [&](float rate, auto add) {
    const float factor = rate * optimizer_.blocks[b].step_sizes[unit];
    for (int j = 0; j < net_.width(); j += kLanes) add(j, factor * load(gradient + j));
  });
}

void Learner::add_to_bias(int b, int unit, RowTerms sums) {
  const Optimizer::OfBlock& own = optimizer_.blocks[b];
  const float boost = own.bias_factors ? (own.bias_factors[unit] - 1) * sums.weight : 0;
  descents_[b].add_to_bias(unit, own.step_sizes[unit] * (sums.bias + boost));
}

void Learner::step_dense(int b, Range tile, Scratch& scratch) {
  const int width = net_.width(), n = tile.size();
  auto& [gradient, gaps] = scratch;
  gradient.resize(n, width);
  gaps.resize(3, n);
  std::fill(gradient[0], gradient[n], 0.f);
  std::fill(gaps[0], gaps[3], 0.f);
  float* __restrict bias_gap = gaps[0], * __restrict mean_gap = gaps[1], * __restrict square_gap = gaps[2];
  for (int first = 0; const auto& [batch, n_rows] : phases_) {
    if (takes_product(batch->blocks[b])) {
      const DenseView v = batch->blocks[b].dense.at(0, tile.begin);
      add_transposed_product(gradient, v, signals_.exact().at(first, 0), n, width, n_rows);
      for (int r = 0; r < n_rows; ++r) {
        const RowTerms terms = row_terms_[first + r];
        for (int k = 0; k < n; ++k) {
          bias_gap[k] += terms.bias * v[r][k];
          mean_gap[k] += terms.weight * v[r][k];
          square_gap[k] += terms.weight * v[r][k] * v[r][k];
        }
      }
    }
    first += n_rows;
  }
  for (int k = 0; k < n; ++k) {
    const int i = tile.begin + k;
    if (variance_rate_) step_variance(b, i, gradient[k], mean_gap[k], square_gap[k]);
    refresh(b, i);
    add_to_bias(b, i, {bias_gap[k], mean_gap[k]});
    add_dense_row(b, i, gradient[k]);
  }
}

// The gaps are sum_r w_r x and sum_r w_r x^2.
void Learner::step_variance(int b, int unit, const float* gradient, float mean_gap,
                            float square_gap) {
  const int width = net_.width();
  float& bias = net_.blocks[b].bias[unit];
  float* w = net_.blocks[b].weights[unit];
  const float slope =
      whitening_.dot_with_original(w, gradient) + (bias + dot(w, hidden_offset_, width)) * mean_gap;
  const auto step = [&](const auto& units) {
    return units.step_variance(unit, variance_rate_, slope, square_gap);
  };
  const float factor = std::visit(step, net_.blocks[b].units);
  bias *= factor;
  for (int j = 0; j < width; j += kLanes) store(w + j, factor * load(w + j));
}

// The parameters that all features share: the hidden biases and the drift.
void Learner::step_shared() {
  const int width = net_.width();
  float *total = vectors_[kSignalSum], *by_share = vectors_[kSharedSignalSum];
  std::fill_n(total, width, 0.f);
  std::fill_n(by_share, width, 0.f);
  for (int first = 0; const Phase& phase : phases_) {
    const DenseView rows = signals_.exact().at(std::exchange(first, first + phase.n_rows), 0);
    row_sums_.add(context_, rows, phase.n_rows, [](int) { return 1.f; }, total);
    const auto share = [&](int r) { return phase.batch->drift_share(net_, r); };
    if (net_.drift) row_sums_.add(context_, rows, phase.n_rows, share, by_share);
  }
  const Trainable hidden_bias{net_.hidden_bias, optimizer_.hidden_velocity};
  const Trainable drift{vectors_[kDrift], vectors_[kDriftVelocity]};
  const Trainable mean_input{vectors_[kMeanInput], vectors_[kMeanInputVelocity]};
  for_each_column_slice(context_, width, 8, [&](int begin, int end) {
    for (int j = begin; j < end; j += kLanes) {
      const Floats mean_gradient = mean_row_share_ * load(total + j) - load(by_share + j);  // m'dW
      const Floats decay = rule_.decay * load(mean_input.position + j);
      hidden_bias.step(j, load(total + j) - mean_gradient + decay, {rule_.rate, rule_.momentum});
      drift.step(j, load(total + j), rule_);
      mean_input.step(j, mean_gradient, rule_);
    }
  });
  Trainable{&drift_.bias, &drift_bias_velocity_}.step_bias(-dot(total, hidden_offset_, width),
                                                           rule_);
}

void Learner::track_hidden_mean(DenseView means, const Batch& data) {
  constexpr float kRate = 0.01f;
  float* l = optimizer_.hidden_offset;
  if (!l) return;
  const float kept = 1 - kRate * data.mean_weight();
  for (int j = 0; j < net_.width(); j += kLanes) store(l + j, kept * load(l + j));
  row_sums_.add(
      context_, means, data.size(), [&](int r) { return kRate * data.weight(r) / data.size(); }, l);
}

void Learner::track_hidden_axes(DenseView means, int n_rows) {
  if (!optimizer_.n_axes) return;
  centred_.resize(n_rows, net_.width());
  for_each_row(context_, n_rows, net_.width() / 4, [&](int r, int) {
    for (int j = 0; j < net_.width(); j += kLanes)
      store(centred_[r] + j, load(means[r] + j) - load(hidden_offset_ + j));
  });
  whitening_.track(context_, centred_, n_rows);
}

float Learner::settle() {
  const int width = net_.width();
  const auto is_bounded = [](float x) { return std::abs(x) < 1e12f; };  // false for NaN too
  PerWorker<float> largest(context_);
  if (!std::all_of(net_.hidden_bias, net_.hidden_bias + net_.n_hidden, is_bounded))
    largest[0] = INFINITY;
  for (size_t b = 0; b < net_.blocks.size(); ++b) {
    Block& block = net_.blocks[b];
    for_each_row(context_, block.size, width / 2,
                 [&, is_rounded = !block.is_dense()](int i, int worker) {
                   descents_[b].refresh(i);
                   const Trainable weights = descents_[b].weights(i), bias = descents_[b].bias(i);
                   if (block.drift) {
                     const float share = block.drift_shares[i];
                     add_scaled(weights.position, share, vectors_[kDrift], width);
                     *bias.position += share * drift_.bias;
                     if (weights.velocity) {
                       add_scaled(weights.velocity, share, vectors_[kDriftVelocity], width);
                       *bias.velocity += share * drift_bias_velocity_;
                     }
                   }
                   const float peak = peak_of(weights.position, width);
                   if (is_rounded) largest[worker] = std::max(largest[worker], peak);
                   if (!is_bounded(peak) || !is_bounded(*bias.position)) largest[worker] = INFINITY;
                 });
    block.drift = nullptr;
  }
  net_.drift = nullptr;
  return largest.highest();
}

}  // namespace boltz
