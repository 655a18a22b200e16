#include "rbm/train.hpp"

#include "rbm/chains.hpp"
#include "rbm/classes.hpp"

namespace boltz {
namespace {

// Calls step(first row, number of rows, key) for each batch, then settles the learner.
template <class Step>
bool run_steps(const Context& context, Learner& learner, const Settings& settings, int64_t n_rows,
               Step step) {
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
  Trainer(const Context& context, Network& net, Learner& learner, const Settings& settings)
      : context_(context),
        net_(net),
        settings_(settings),
        learner_(learner),
        chains_(context, net, settings.hazards),
        classes_(net),
        scratch_(context) {
    chains_.keep_groups = !settings.persistent;
  }

  void load_chains(const ChainState& state) {
    const int n = int(state.hidden.size()), n_levels = settings_.n_temperatures;
    chains_.features.rows = state.features;
    chains_.hidden.resize(n, net_.width());
    chains_.hidden.rows = state.hidden;
    for (int r = 0; r < n; ++r) {
      chains_.hidden.fill(r);
      if (n_levels > 1) chains_.betas.push_back(1 - float(r / (n / n_levels)) / (n_levels - 1));
    }
  }

  ChainState saved_chains() const { return {chains_.features.rows, chains_.hidden.rows}; }

  void step(Examples examples, int64_t first, int n, uint64_t number) {
    data_.read(context_, net_.features, examples.X, first, n, examples.order.data());
    learner_.refresh(data_);
    hidden_input(context_, net_, data_, input_);
    targets_.resize(examples.classes ? n : 0);
    for (size_t r = 0; r < targets_.size(); ++r)
      targets_[r] = examples.classes[examples.order[first + r]];

    const int n_chains = settings_.generative > 0 ? run_chains(number) : 0;
    learner_.begin_step(n + n_chains);
    positive_.resize(n, net_.width());
    negative_.resize(n_chains, net_.width());
    class_weights_.resize(n, net_.n_classes());
    const double cycles = net_.width() * (2. + net_.n_classes());
    for_each_row(context_, n + n_chains, cycles, [&](int r, int worker) {
      if (r >= n)
        return set_plain_signal(r, -settings_.generative / n_chains, chains_.input[r - n],
                                negative_[r - n]);
      if (examples.classes) return set_labelled_signal(r, scratch_[worker]);
      set_plain_signal(r, settings_.generative / n, input_[r], positive_[r]);
    });
    if (examples.classes) step_labels(n_chains);
    if (n_chains && settings_.gain_limit < INFINITY) learner_.limit_gain(n, settings_.gain_limit);
    const Phase phases[] = {{data_, n}, {chains_.features, n_chains}};
    learner_.step({phases, n_chains ? 2u : 1u});
    learner_.track_hidden_mean(positive_, n);
  }

 private:
  struct Scratch {
    Dense signal;
    std::vector<double> log_posterior;
  };

  // Returns how many chains are at the model's own temperature. They come first.
  int run_chains(uint64_t number) {
    const Key key = Key(settings_.seed)(number);
    if (!settings_.persistent) {
      chains_.features.rows = data_.rows;
      chains_.features.finish(context_, net_.features);
      chains_.labels.set_classes(context_, net_, targets_);
      chains_.input.resize(data_.size(), net_.width());
      std::copy(input_[0], input_[data_.size()], chains_.input[0]);
      add_label_input(context_, net_, chains_.labels, chains_.input);
      chains_.sample_hidden(key(0));
    }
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
    to_probabilities(input, probabilities, net_.width());
    learner_.set_signal(r, weight, [&](int j) { return weight * load(probabilities + j); });
  }

  // The signal is sum_y t_y p(h | x, y), with t_y = (generative + discriminative) [y is the label]
  // - discriminative p(y | x), over the number of rows.
  void set_labelled_signal(int r, Scratch& scratch) {
    const int width = net_.width(), n_classes = net_.n_classes();
    const float scale = 1.f / data_.size(), generative = scale * settings_.generative;
    float* t = class_weights_[r];
    std::fill_n(t, n_classes, 0.f);
    if (settings_.discriminative > 0) {
      scratch.log_posterior.resize(n_classes);
      classes_.log_posterior(input_[r], scratch.log_posterior);
      for (int y = 0; y < n_classes; ++y) {
        const double miss = (y == targets_[r]) - std::exp(scratch.log_posterior[y]);
        t[y] = float(scale * settings_.discriminative * miss);
      }
    }
    t[targets_[r]] += generative;
    scratch.signal.resize(1, width);
    std::fill_n(scratch.signal[0], width, 0.f);
    for (int y = 0; y < n_classes; ++y)
      classes_.add_hidden(input_[r], y, t[y], scale, scratch.signal[0]);
    for (int j = 0; j < width; j += kLanes)
      store(positive_[r] + j, classes_.hidden(input_[r], targets_[r], j));
    learner_.set_signal(r, generative, from(scratch.signal[0]));
  }

  void step_labels(int n_chains) {
    const int n = data_.size(), width = net_.width();
    for_each_row(context_, net_.labels.size, n * (width / 2.), [&](int unit, int worker) {
      const int y = unit / net_.units_per_class;
      Dense& signal = scratch_[worker].signal;
      signal.resize(1, width);
      Row on;
      for (int c = 0; c < n_chains; ++c) {
        if (within(chains_.labels.rows[c], {unit, unit + 1}).empty()) continue;
        on.push_back({c, -settings_.generative / n_chains});
      }
      add_rows(on, negative_, 0, width, from_zero, into(signal[0]));
      float weight = on.empty() ? 0 : on.size() * on[0].value;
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
  const Settings& settings_;
  Learner& learner_;
  Chains chains_;
  Classes classes_;
  PerWorker<Scratch> scratch_;
  Batch data_;
  std::vector<int32_t> targets_;
  Dense input_;                // of the data, from its features
  Dense positive_, negative_;  // hidden probabilities of the data and of the chains
  Dense class_weights_;        // t, for each row
};

}  // namespace

bool train(const Context& context, Network net, LearningState state, const Settings& settings,
           Examples examples, ChainState& chains) {
  Learner learner(context, net, state, settings.rule, settings.variance_rate);
  Trainer trainer(context, net, learner, settings);
  if (settings.persistent) trainer.load_chains(chains);
  const bool sound = run_steps(
      context, learner, settings, examples.order.size(),
      [&](int64_t first, int n, uint64_t number) { trainer.step(examples, first, n, number); });
  chains = trainer.saved_chains();
  return sound;
}

bool train_directed(const Context& context, Network net, LearningState state,
                    const Settings& settings, const Matrix& V, const Matrix& H, bool upward) {
  Learner learner(context, net, state, settings.rule);
  VisibleConditional conditional(context, net.features);
  Batch visible, guess;
  Hidden hidden;
  Dense input;
  return run_steps(
      context, learner, settings, V.n_rows, [&](int64_t first, int n, uint64_t number) {
        visible.read(context, net.features, V, first, n);
        hidden.read(context, H, net.width(), first, n);
        learner.refresh(visible);
        const Phase phases[] = {{visible, n}, {guess, n}};
        if (upward) {
          hidden_input(context, net, visible, input);
        } else {  // a sample in place of the mean keeps the step sparse, and unbiased
          conditional.sample({hidden}, Key(settings.seed)(number), guess);
        }
        learner.begin_step(upward ? n : 2 * n);
        for_each_row(context, n, 2 * net.width(), [&](int r, int) {
          const auto h = [&](int j) { return load(hidden.values[r] + j) / float(n); };
          if (upward) {
            learner.set_signal(
                r, 0, [&](int j) { return h(j) - sigmoid(load(input[r] + j)) / float(n); });
          } else {
            learner.set_signal(r, 1.f / n, h);
            learner.set_signal(n + r, -1.f / n, [&](int j) { return -h(j); });
          }
        });
        learner.step({phases, upward ? 1u : 2u});
      });
}

}  // namespace boltz
