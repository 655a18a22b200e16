#include "rbm/train.hpp"

#include "rbm/chains.hpp"
#include "rbm/classes.hpp"
#include "rbm/trust_region.hpp"

namespace boltz {
namespace {

// Calls step(first row, number of rows, key) for each batch, then settles the learner.
template <class Step>
bool run_steps(const Context& context, Learner& learner, const StepSettings& settings,
               int64_t n_rows, Step step) {
  try {
    uint64_t number = settings.first_step;
    for (int64_t first = 0; first < n_rows; first += settings.batch_size, ++number) {
      const int n = int(std::min<int64_t>(settings.batch_size, n_rows - first));
      step(first, n, number);
      context.poll();
    }
  } catch (...) {
    learner.settle();
    throw;
  }
  return learner.settle();
}

class Trainer {
 public:
  Trainer(const Context& context, Network& net, Learner& learner, const StepSettings& settings)
      : context_(context),
        net_(net),
        settings_(settings),
        learner_(learner),
        chains_(context, net, settings.hazards),
        classes_(net),
        scratch_(context),
        data_(net) {
    chains_.keep_missing = !settings.persistent;
  }

  void start_trust_region(const Matrix& probes, float* share) {
    trust_.emplace(context_, net_, settings_.radius, share);
    first_share_ = trust_->share();
    trust_->probes.read(context_, net_, probes, 0, int(probes.n_rows));
    trust_->measure();
  }

  void use_pool(Pool pool) { pool_.emplace(context_, net_, pool); }

  void load_chains(const ChainState& state) {
    const int n = int(state.hidden.size()), n_levels = settings_.n_temperatures;
    chains_.visible.split_features(net_, state.features);
    chains_.hidden.resize(n, net_.width());
    chains_.hidden.rows = state.hidden;
    for (int r = 0; r < n; ++r) {
      chains_.hidden.fill(r);
      if (n_levels > 1) chains_.betas.push_back(1 - float(r / (n / n_levels)) / (n_levels - 1));
    }
  }

  ChainState saved_chains() const {
    ChainState state{chains_.visible.joined_features(net_), chains_.hidden.rows};
    for (Row& row : state.hidden) {  // at infinite temperature, even the padding turns on
      std::erase_if(row, [&](Entry unit) { return unit.index >= net_.n_hidden; });
    }
    return state;
  }

  void step(TrainingRows rows, int64_t first, int n, uint64_t number) {
    data_.read(context_, net_, rows.X, first, n, rows.order.data());
    targets_.clear();
    data_.weights.clear();
    for (const int64_t r : rows.order.subspan(first, n)) {
      if (rows.classes) targets_.push_back(rows.classes[r]);
      if (rows.weights) data_.weights.push_back(rows.weights[r]);
    }
    learner_.refresh(data_);
    hidden_input(context_, net_, data_, input_);

    const int n_chains = settings_.generative > 0 ? run_chains(number) : 0;
    // The chains together weigh as much as the rows. One that started from a row weighs as it does.
    chain_weights_.resize(n_chains);
    const float mean_weight = data_.mean_weight();
    for (int c = 0; c < n_chains; ++c) {
      const float weight = settings_.persistent ? mean_weight : data_.weight(c);
      chain_weights_[c] = -settings_.generative * weight / n_chains;
    }
    const float fullness = std::min(1.f, float(n) / settings_.full_step_rows);
    learner_.begin_step(n + n_chains, fullness * (trust_ ? trust_->share() / first_share_ : 1));
    positive_.resize(n, net_.width());
    negative_.resize(n_chains, net_.width());
    class_weights_.resize(n, net_.n_classes);
    const double cycles = net_.width() * (2. + net_.n_classes);
    for_each_row(context_, n + n_chains, cycles, [&](int r, int worker) {
      if (r >= n)
        return set_plain_signal(r, chain_weights_[r - n], chains_.input[r - n], negative_[r - n]);
      if (rows.classes) return set_labelled_signal(r, scratch_[worker]);
      set_plain_signal(r, settings_.generative * data_.weight(r) / n, input_[r], positive_[r]);
    });
    if (rows.classes) step_labels(n_chains);
    const Phase phases[] = {{data_, n}, {chains_.visible, n_chains}};
    learner_.step({phases, n_chains ? 2u : 1u});
    // Tracking the axes is serial, so it sees few of the rows.
    if (number % 4 == 0) learner_.track_hidden_axes(positive_, std::min(n, 100));
    learner_.track_hidden_mean(positive_, data_);
    if (trust_) {
      learner_.refresh(trust_->probes);
      trust_->measure();
    }
  }

 private:
  struct Scratch {
    Dense signal;
    std::vector<double> log_posterior;
  };

  void start_chains_from_data(Key key) {
    for (int b = 0; b < net_.n_feature_blocks(); ++b) {
      States& states = chains_.visible.blocks[b];
      states.rows = data_.blocks[b].rows;
      states.missing = data_.blocks[b].missing;
      states.finish(context_, net_.blocks[b]);
    }
    if (net_.n_classes) chains_.visible.set_classes(context_, net_, targets_);
    chains_.input.resize(data_.size(), net_.width());
    std::copy(input_[0], input_[data_.size()], chains_.input[0]);
    add_label_input(context_, net_, chains_.visible, chains_.input);
    chains_.sample_hidden(key);
  }

  // The pool's chains set the modes' weights. The others run for long, and so find mass that the
  // pool has missed. Starting those from rows shares them among the modes as the data is shared.
  void restart_chains(uint64_t number, Key key) {
    const int n_drawn = int(settings_.pool_share * chains_.size());
    pool_->read(std::max(chains_.size(), 100), number);  // fewer could not show their weights
    learner_.refresh(pool_->visible);
    pool_->restart(chains_, n_drawn, key(0));
    for (int chain = n_drawn; chain < chains_.size(); ++chain) {
      if (key(1).uniform(chain) >= settings_.restart_chance) continue;
      const int r = chain % data_.size();
      chains_.restart(chain, data_, r, input_[r], key(2));
    }
  }

  // Returns how many chains are at the model's own temperature. They come first.
  int run_chains(uint64_t number) {
    const Key key = Key(settings_.seed)(number);
    if (!settings_.persistent) start_chains_from_data(key(0));
    if (pool_) restart_chains(number, key(0));
    const int n_chains = chains_.size() / settings_.n_temperatures;
    for (int sweep = 1; sweep <= settings_.n_sweeps; ++sweep) {
      chains_.sample_visible(key(sweep)(0));
      chains_.compute_input();
      if (settings_.n_temperatures > 1) {
        chains_.exchange(n_chains, (number * settings_.n_sweeps + sweep) % 2, key(sweep)(1));
      }
      chains_.sample_hidden(key(sweep)(2));
      context_.poll();
    }
    return n_chains;
  }

  void set_plain_signal(int r, float weight, const float* input, float* probabilities) {
    to_hidden_means(input, probabilities, net_.width());
    learner_.set_signal(r, weight, [&](int j) { return weight * load(probabilities + j); });
  }

  // The signal is sum_y t_y p(h | x, y), with t_y = (generative + discriminative) [y is the label]
  // - discriminative p(y | x), times the row's weight over the number of rows. Without a label,
  // p(y | x) stands for [y is the label], and only the generative term is left.
  void set_labelled_signal(int r, Scratch& scratch) {
    const int width = net_.width(), n_classes = net_.n_classes, label = targets_[r];
    const float scale = data_.weight(r) / data_.size(), generative = scale * settings_.generative;
    std::vector<double>& log_posterior = scratch.log_posterior;
    float* t = class_weights_[r];
    std::fill_n(t, n_classes, 0.f);
    if (settings_.discriminative > 0 || label == kNoClass) {
      log_posterior.resize(n_classes);
      classes_.log_posterior(input_[r], log_posterior);
    }
    if (label == kNoClass) {
      std::fill_n(positive_[r], width, 0.f);
      for (int y = 0; y < n_classes; ++y) {
        const float posterior = float(std::exp(log_posterior[y]));
        t[y] = generative * posterior;
        classes_.add_hidden(input_[r], y, posterior, 1, positive_[r]);
      }
    } else {
      for (int y = 0; settings_.discriminative > 0 && y < n_classes; ++y) {
        const double miss = (y == label) - std::exp(log_posterior[y]);
        t[y] = float(scale * settings_.discriminative * miss);
      }
      t[label] += generative;
      for (int j = 0; j < width; j += kLanes)
        store(positive_[r] + j, classes_.hidden(input_[r], label, j));
    }
    scratch.signal.resize(1, width);
    std::fill_n(scratch.signal[0], width, 0.f);
    for (int y = 0; y < n_classes; ++y)
      classes_.add_hidden(input_[r], y, t[y], scale, scratch.signal[0]);
    learner_.set_signal(r, generative, from(scratch.signal[0]));
  }

  void step_labels(int n_chains) {
    const int n = data_.size(), width = net_.width();
    for_each_row(context_, net_.labels().size, n * (width / 2.), [&](int unit, int worker) {
      const int y = unit / net_.units_per_class();
      Dense& signal = scratch_[worker].signal;
      signal.resize(1, width);
      Row on;  // the chains in which the unit is on, and their weights
      double chain_total = 0;
      for (int c = 0; c < n_chains; ++c) {
        if (!has_unit(chains_.visible.labels().rows[c], unit)) continue;
        on.push_back({c, chain_weights_[c]});
        chain_total += chain_weights_[c];
      }
      add_rows(on, negative_, 0, width, from_zero, into(signal[0]));
      float weight = float(chain_total);
      for (int r = 0; r < n; ++r) {
        classes_.add_hidden(input_[r], y, class_weights_[r][y], 1.f / n, signal[0]);
        weight += class_weights_[r][y];
      }
      learner_.step_label(unit, signal[0], weight);
    });
    classes_.update();
  }

  const Context& context_;
  const Network& net_;
  const StepSettings& settings_;
  Learner& learner_;
  Chains chains_;
  Classes classes_;
  std::optional<PoolBatch> pool_;
  std::optional<TrustRegion> trust_;
  float first_share_ = 1;  // of the rate, which the learner's rule already has
  PerWorker<Scratch> scratch_;
  Batch data_;
  std::vector<int32_t> targets_;
  std::vector<float> chain_weights_;
  Dense input_;                // of the data, from its features
  Dense positive_, negative_;  // hidden means of the data and of the chains
  Dense class_weights_;        // t, for each row
};

}  // namespace

bool train(const Context& context, Network net, const Optimizer& optimizer,
           const StepSettings& settings, TrainingRows rows, ChainState& chains) {
  // Lazy decay needs one rate for the whole call. Later changes of it scale the gradient alone.
  const float share = TrustRegion::share_of(optimizer.rate_share);
  const StepRule rule{share * settings.rule.rate, settings.rule.momentum, settings.rule.decay};
  Learner learner(context, net, optimizer, rule, share * settings.variance_rate);
  Trainer trainer(context, net, learner, settings);
  if (optimizer.rate_share) trainer.start_trust_region(*rows.probes, optimizer.rate_share);
  if (rows.pool.members) trainer.use_pool(rows.pool);
  if (settings.persistent) trainer.load_chains(chains);
  const bool bounded = run_steps(
      context, learner, settings, rows.order.size(),
      [&](int64_t first, int n, uint64_t number) { trainer.step(rows, first, n, number); });
  chains = trainer.saved_chains();
  return bounded;
}

bool train_directed(const Context& context, Network net, const Optimizer& optimizer,
                    const StepSettings& settings, const Matrix& V, const Matrix& H, bool upward) {
  Learner learner(context, net, optimizer, settings.rule);
  auto conditionals = conditionals_of(context, net);
  Batch visible(net), guess(net);
  Hidden hidden;
  Dense input;
  return run_steps(
      context, learner, settings, V.n_rows, [&](int64_t first, int n, uint64_t number) {
        visible.read(context, net, V, first, n);
        hidden.read(context, H, net.width(), first, n);
        learner.refresh(visible);
        const Phase phases[] = {{visible, n}, {guess, n}};
        if (upward) {
          hidden_input(context, net, visible, input);
        } else {  // a sample in place of the mean keeps the step sparse, and unbiased
          for (int b = 0; b < net.n_feature_blocks(); ++b) {
            conditionals[b].sample({hidden}, Key(settings.seed + b)(number), guess.blocks[b]);
          }
        }
        learner.begin_step(upward ? n : 2 * n);
        for_each_row(context, n, 2 * net.width(), [&](int r, int) {
          const auto h = [&](int j) { return load(hidden.values[r] + j) / float(n); };
          if (upward) {
            learner.set_signal(r, 0, [&](int j) {
              return h(j) - hidden_units::mean(load(input[r] + j)) / float(n);
            });
          } else {
            learner.set_signal(r, 1.f / n, h);
            learner.set_signal(n + r, -1.f / n, [&](int j) { return -h(j); });
          }
        });
        learner.step({phases, upward ? 1u : 2u});
      });
}

}  // namespace boltz
