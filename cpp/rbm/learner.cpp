#include "rbm/learner.hpp"

#include <atomic>

namespace boltz {
namespace {

constexpr double kLongColumn = 10;  // entries
constexpr int kDenseUnits = 96;     // fixed, because a product's rounding depends on its shape

// False for NaN too.
bool is_bounded(const float* values, int n) {
  int bounded = 1;
  for (int k = 0; k < n; ++k) bounded &= std::abs(values[k]) < 1e12f;
  return bounded;
}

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
      scratch_(context),
      whitening_(optimizer.hidden_axes, optimizer.n_axes, net.width()),
      zeros_(net.width()),
      hidden_offset_(optimizer.hidden_offset ? optimizer.hidden_offset : zeros_.data()),
      drift_shares_(net.blocks.size()) {
  for (size_t b = 0; b < net.blocks.size(); ++b) {
    const Block& block = net.blocks[b];
    descents_.emplace_back(block.size, block.width(),
                           Trainable{block.weights.data, optimizer.blocks[b].weight_velocity},
                           Trainable{block.bias, optimizer.blocks[b].bias_velocity}, rule);
  }
  // Every label unit steps every time, so only features can fall behind.
  for (int b = 0; b < net.n_feature_blocks(); ++b) {
    if (descents_[b].is_lazy()) net.blocks[b].descent = &descents_[b];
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
    parallel_for(context_, ceil_div(width, kSlice), block.size * (width / 4.), [&](int t, int) {
      const auto add_input = [&](DenseView rows, float* total) {
        add_rows(mean_row, rows, t * kSlice, std::min(width, (t + 1) * kSlice), from(total),
                 into(total));
      };
      add_input(block.weights, vectors_[kMeanInput]);
      if (own.weight_velocity)
        add_input({own.weight_velocity, width}, vectors_[kMeanInputVelocity]);
    });
  }
  mean_row_share_ = float(mean_row_share);
}

void Learner::refresh(const Batch& batch) {
  for (int b = 0; b < net_.n_feature_blocks(); ++b) {
    const Block& block = net_.blocks[b];
    const States& states = batch.blocks[b];
    if (!block.descent) continue;
    const std::vector<Range> ranges = balanced_ranges(context_, block, states);
    parallel_for(context_, ranges.size(), states.n_entries * (net_.width() / 8.), [&](int t, int) {
      const auto refresh_sites = [&](const auto& units) {
        for (const Row& row : states.rows) {
          for (const Entry entry : within(row, ranges[t])) {
            const Range site = units.site(entry.index);
            for (int i = site.begin; i < site.end; ++i) block.descent->refresh(i);
          }
        }
      };
      std::visit(refresh_sites, block.units);
    });
  }
}

void Learner::begin_step(int n_signals, float scale) {
  scale_ = scale;
  signals_.resize(n_signals, net_.width());
  weights_.resize(n_signals);
  bias_signals_.resize(n_signals);
}

void Learner::step_label(int unit, float* signal, float weight) {
  const float step_size = optimizer_.blocks.back().step_sizes[unit];
  descents_.back().step_bias(unit, step_size, prepare_signal(weight, from(signal), signal));
  descents_.back().step_weights(unit, step_size, [&](auto finish) {
    for (int j = 0; j < net_.width(); j += kLanes) finish(j, load(signal + j));
  });
}

void Learner::step(std::span<const Phase> phases) {
  for (int b = 0; b < net_.n_feature_blocks(); ++b) {
    const Block& block = net_.blocks[b];
    double n_entries = 0;
    bool is_dense = false;
    for (const Phase& phase : phases) {
      n_entries += phase.n_rows * phase.batch.blocks[b].mean_length();
      is_dense |= phase.batch.blocks[b].is_dense;
    }
    std::vector<Range> ranges;
    if (is_dense) {
      for (int i = 0; i < block.size; i += kDenseUnits) {
        ranges.push_back({i, std::min(block.size, i + kDenseUnits)});
      }
    } else {
      ranges = balanced_ranges(context_, block, phases[0].batch.blocks[b]);
    }
    // The paths round differently, so the choice must not depend on the ranges.
    const bool long_columns = n_entries > kLongColumn * block.size;
    const auto task = [&](size_t t, int worker) {
      if (t == ranges.size()) return step_shared(phases);
      if (is_dense) return step_dense(b, phases, ranges[t], scratch_[worker]);
      step_sparse(b, phases, ranges[t], long_columns, scratch_[worker]);
    };
    // The shared parameters are one more task of the first block.
    parallel_for(context_, ranges.size() + (b == 0), n_entries * net_.width() / 8, task);
  }
  for (Descent& descent : descents_) descent.finish_step();
}

void Learner::step_sparse(int b, std::span<const Phase> phases, Range range, bool long_columns,
                          Scratch& scratch) {
  Descent& descent = descents_[b];
  const float* step_sizes = optimizer_.blocks[b].step_sizes;
  ColumnIndex& index = scratch.index;
  Dense& gradient = scratch.gradient;
  index.reset(range);
  int first = 0;
  for (const auto& [batch, n_rows] : phases) {
    index.add(batch.blocks[b], n_rows, first, range);
    first += n_rows;
  }
  const int width = net_.width();
  const auto step_bias = [&](ColumnIndex::Column column) {
    float gradient = 0, mean_gap = 0;
    for (const auto [r, value] : column.entries) {
      gradient += value * bias_signals_[r];
      mean_gap += value * weights_[r];
    }
    gradient += bias_boost(b, column.unit, mean_gap);
    descent.step_bias(column.unit, step_sizes[column.unit], gradient);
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
        descent.step_weights(columns[k].unit, step_sizes[columns[k].unit], [&](auto finish) {
          for (int j = 0; j < size; j += kLanes) finish(begin + j, load(gradient[k] + j));
        });
      }
    }
    return;
  }
  for (size_t k = 0; k < columns.size(); ++k) {
    if (k + 1 < columns.size()) {
      const auto [weights, velocity] = descent.weights(columns[k + 1].unit);
      prefetch(weights, width);
      if (velocity) prefetch(velocity, width);
    }
    step_bias(columns[k]);
    descent.step_weights(columns[k].unit, step_sizes[columns[k].unit], [&](auto finish) {
      add_rows(columns[k].entries, signals_, 0, width, from_zero, finish);
    });
  }
}

void Learner::step_dense(int b, std::span<const Phase> phases, Range range, Scratch& scratch) {
  Descent& descent = descents_[b];
  const float* step_sizes = optimizer_.blocks[b].step_sizes;
  const int width = net_.width(), n = range.size();
  ColumnIndex& index = scratch.index;
  Dense& gradient = scratch.gradient;
  index.reset(range);
  gradient.resize(n, width);
  std::fill_n(gradient[0], size_t(n) * width, 0.f);
  float bias_gradient[kDenseUnits] = {}, mean_gap[kDenseUnits] = {}, square_gap[kDenseUnits] = {};
  int first = 0;
  for (const auto& [batch, n_rows] : phases) {
    if (batch.blocks[b].is_dense) {
      const DenseView v = batch.blocks[b].dense.at(0, range.begin);
      add_transposed_product(gradient, v, signals_.at(first, 0), n, width, n_rows);
      for (int r = 0; r < n_rows; ++r) {
        for (int k = 0; k < n; ++k) {
          bias_gradient[k] += bias_signals_[first + r] * v[r][k];
          mean_gap[k] += weights_[first + r] * v[r][k];
          square_gap[k] += weights_[first + r] * v[r][k] * v[r][k];
        }
      }
    } else {
      index.add(batch.blocks[b], n_rows, first, range);
    }
    first += n_rows;
  }
  for (const auto [i, entries] : index.sort()) {
    float* row = gradient[i - range.begin];
    add_rows(entries, signals_, 0, width, from(row), into(row));
    for (const auto [r, value] : entries) {
      bias_gradient[i - range.begin] += value * bias_signals_[r];
      mean_gap[i - range.begin] += value * weights_[r];
    }
  }
  for (int k = 0; k < n; ++k) {
    const int i = range.begin + k;
    if (variance_rate_) step_variance(b, i, gradient[k], mean_gap[k], square_gap[k]);
    descent.step_bias(i, step_sizes[i], bias_gradient[k] + bias_boost(b, i, mean_gap[k]));
    descent.step_weights(i, step_sizes[i], [&](auto finish) {
      for (int j = 0; j < width; j += kLanes) finish(j, load(gradient[k] + j));
    });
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
void Learner::step_shared(std::span<const Phase> phases) {
  const int width = net_.width();
  Row ones, shares;
  for (const auto& [batch, n_rows] : phases) {
    for (int r = 0; r < n_rows; ++r) {
      shares.push_back({int(ones.size()), batch.drift_share(net_, r)});
      ones.push_back({int(ones.size()), 1});
    }
  }
  float *total = vectors_[kSignalSum], *by_share = vectors_[kSharedSignalSum];
  add_rows(ones, signals_, 0, width, from_zero, into(total));
  if (net_.drift) add_rows(shares, signals_, 0, width, from_zero, into(by_share));

  const Trainable hidden_bias{net_.hidden_bias, optimizer_.hidden_velocity};
  const Trainable drift{vectors_[kDrift], vectors_[kDriftVelocity]};
  const Trainable mean_input{vectors_[kMeanInput], vectors_[kMeanInputVelocity]};
  for (int j = 0; j < width; j += kLanes) {
    const Floats mean_gradient = mean_row_share_ * load(total + j) - load(by_share + j);  // m'dW
    const Floats decay = rule_.decay * load(mean_input.position + j);
    hidden_bias.step(j, load(total + j) - mean_gradient + decay, {rule_.rate, rule_.momentum});
    drift.step(j, load(total + j), rule_);
    mean_input.step(j, mean_gradient, rule_);
  }
  Trainable{&drift_.bias, &drift_bias_velocity_}.step_bias(-dot(total, hidden_offset_, width),
                                                           rule_);
}

void Learner::track_hidden_mean(DenseView means, const Batch& data) {
  constexpr float kRate = 0.01f;
  float* l = optimizer_.hidden_offset;
  if (!l) return;
  Row mean(data.size());
  for (int r = 0; r < data.size(); ++r) mean[r] = {r, kRate * data.weight(r) / data.size()};
  const auto kept = [l, share = 1 - kRate * data.mean_weight()](int j) {
    return share * load(l + j);
  };
  add_rows(mean, means, 0, net_.width(), kept, into(l));
}

void Learner::track_hidden_axes(DenseView means, int n_rows) {
  if (!optimizer_.n_axes) return;
  centred_.resize(n_rows, net_.width());
  for (int r = 0; r < n_rows; ++r) {
    for (int j = 0; j < net_.width(); j += kLanes)
      store(centred_[r] + j, load(means[r] + j) - load(hidden_offset_ + j));
  }
  whitening_.track(centred_, n_rows);
}

bool Learner::settle() {
  const int width = net_.width();
  std::atomic<bool> bounded = is_bounded(net_.hidden_bias, net_.n_hidden);
  for (size_t b = 0; b < net_.blocks.size(); ++b) {
    Block& block = net_.blocks[b];
    for_each_row(context_, block.size, width / 2, [&](int i, int) {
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
      if (!is_bounded(weights.position, width) || !is_bounded(bias.position, 1)) bounded = false;
    });
    block.descent = nullptr;
    block.drift = nullptr;
  }
  net_.drift = nullptr;
  return bounded;
}

}  // namespace boltz
