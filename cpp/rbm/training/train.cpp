#include "rbm/training/train.hpp"

#include "rbm/training/labels.hpp"
#include "rbm/training/pass.hpp"
#include "rbm/training/steps.hpp"
#include "rbm/training/trust_region.hpp"

namespace boltz {
namespace {

class Trainer {
 public:
  Trainer(const Context& context, Network& net, Learner& learner, const StepSettings& settings)
      : context_(context),
        net_(net),
        settings_(settings),
        learner_(learner),
        pass_(context, net, learner, settings.hazards),
        chains_(context, net, settings.hazards),
        labels_(context, net, learner, settings.discriminative, settings.generative),
        batches_{Batch(net), Batch(net)} {
    chains_.keep_missing = !settings.persistent;
  }

  void start_trust_region(const Matrix& probes, float* share) {
    trust_.emplace(context_, net_, settings_.radius, share);
    first_share_ = trust_->share();
    trust_->probes.read(context_, net_, probes, 0, int(probes.n_rows));
  }

  void use_pool(Pool pool) { pool_.emplace(context_, net_, pool); }

  void load_chains(const ChainState& state) {
    const int n = int(state.hidden.size()), n_levels = settings_.n_temperatures;
    chains_.visible.split_features(context_, net_, state.features);
    chains_.hidden.resize(n, net_.width());
    for (int r = 0; r < n; ++r) {
      chains_.hidden.set(r, state.hidden[r]);
      if (n_levels > 1) chains_.betas.push_back(1 - float(r / (n / n_levels)) / (n_levels - 1));
    }
  }

  ChainState saved_chains() const {
    ChainState state{chains_.visible.joined_features(net_), std::vector<Row>(chains_.size())};
    for (int r = 0; r < chains_.size(); ++r) {
      for (int j = 0; j < net_.n_hidden; ++j) {  // at infinite temperature, even the padding is on
        if (chains_.hidden.values[r][j]) state.hidden[r].push_back({j, 1});
      }
    }
    return state;
  }

  void step(TrainingRows rows, int64_t first, int n, uint64_t number) {
    const int n_chains = run_passes([&] { read(rows, first, n); }, number);
    const Key key = Key(settings_.seed)(number)(0);
    // The chains together weigh as much as the rows. One that started from a row weighs as it does.
    chain_weights_.resize(n_chains);
    const float mean_weight = data_->mean_weight();
    for (int c = 0; c < n_chains; ++c) {
      const float weight = settings_.persistent ? mean_weight : data_->weight(c);
      chain_weights_[c] = -settings_.generative * weight / n_chains;
    }
    const float fullness = std::min(1.f, float(n) / settings_.full_step_rows);
    learner_.begin_step(n + n_chains, fullness * (trust_ ? trust_->share() / first_share_ : 1));
    // From here on, the inputs give way to the hidden means.
    for_each_row(context_, n_chains, 2 * net_.width(), [&](int c, int) {
      set_plain_signal(n + c, chain_weights_[c], chains_.input[c]);
      if (settings_.n_temperatures == 1)
        hidden_units::sample_means(net_.width(), chains_.input[c], key(4)(c),
                                   chains_.hidden.values[c]);
    });
    if (rows.classes) {
      labels_.set_signals(*data_, classes_, input_);
      labels_.step(chains_.visible.labels(), chains_.input, chain_weights_);
    } else {
      for_each_row(context_, n, 2 * net_.width(), [&](int r, int) {
        set_plain_signal(r, settings_.generative * data_->weight(r) / n, input_[r]);
      });
    }
    const Phase phases[] = {{data_, n}, {&chains_.visible, n_chains}};
    learner_.close_step({phases, n_chains ? 2u : 1u}, key(3));
    learner_.follow(input_, number % 4 == 0);
  }

  void finish() { first_pass({}); }

 private:
  void read(TrainingRows rows, int64_t first, int n) {
    data_->read(context_, net_, rows.X, first, n, rows.order.data());
    classes_.clear();
    data_->weights.clear();
    for (const int64_t r : rows.order.subspan(first, n)) {
      if (rows.classes) classes_.push_back(rows.classes[r]);
      if (rows.weights) data_->weights.push_back(rows.weights[r]);
    }
  }

  // A pass that ends the last step, and measures it.
  void first_pass(std::vector<Target> targets, Chains* chains = nullptr, Key key = Key(0)) {
    if (trust_)
      targets.push_back({trust_->probes, trust_->input, false,
                         trust_->needs_stored_weights(pass_.next_quantum())});
    pass_.run(targets, chains, key);
    if (trust_) trust_->measure();
  }

  void start_chains_from_data(Key key) {
    for (int b = 0; b < net_.n_feature_blocks(); ++b) {
      States& states = chains_.visible.blocks[b];
      states.rows = data_->blocks[b].rows;
      states.missing = data_->blocks[b].missing;
      states.finish(context_, net_.blocks[b]);
    }
    if (net_.n_classes) chains_.visible.set_classes(context_, net_, classes_);
    chains_.input.resize(data_->size(), net_.width());
    std::copy(input_[0], input_[data_->size()], chains_.input[0]);
    add_label_input(context_, net_, chains_.visible, chains_.input);
    chains_.sample_hidden(key);
  }

  // The pool's chains set the modes' weights. The others run for long, and so find mass that the
  // pool has missed. Starting those from rows shares them among the modes as the data is shared.
  void restart_chains(Key key) {
    const int n_drawn = int(settings_.pool_share * chains_.size());
    pool_->restart(chains_, n_drawn, key(0));
    for (int chain = n_drawn; chain < chains_.size(); ++chain) {
      if (key(1).uniform(chain) >= settings_.restart_chance) continue;
      const int r = chain % data_->size();
      chains_.restart(chain, *data_, r, input_[r], key(2));
    }
  }

  // Reads the batch, computes its input and moves the chains. Returns how many of those are at the
  // model's own temperature. They come first.
  int run_passes(const auto& read_batch, uint64_t number) {
    const Key key = Key(settings_.seed)(number);
    // Chains that start from rows must wait for those rows' input.
    const bool sweeps_at_once = settings_.generative > 0 && settings_.persistent && !pool_;
    std::vector<Target> targets;
    if (pool_) {
      pool_->read(std::max(chains_.size(), 100), number);  // fewer could not show their weights
      targets.push_back({pool_->visible, pool_->input, true});
    }
    // Dense batches are too large to hold two, and lose little by a pass of their own.
    const bool reads_later = std::ranges::any_of(data_->blocks, &States::is_dense);
    if (!reads_later) {
      data_ = &batches_[data_ == batches_];
      read_batch();
      targets.push_back({*data_, input_});
    }
    first_pass(targets, sweeps_at_once ? &chains_ : nullptr, key(1)(0));
    if (reads_later) {
      read_batch();
      pass_.run(std::vector<Target>{{*data_, input_}});
    }
    if (settings_.generative == 0) return 0;
    if (!settings_.persistent) start_chains_from_data(key(0));
    if (pool_) restart_chains(key(0));
    const int n_chains = chains_.size() / settings_.n_temperatures;
    for (int sweep = 1; sweep <= settings_.n_sweeps; ++sweep) {
      if (sweep > sweeps_at_once) pass_.run({}, &chains_, key(sweep)(0));
      if (settings_.n_temperatures > 1) {
        chains_.exchange(n_chains, (number * settings_.n_sweeps + sweep) % 2, key(sweep)(1));
      }
      // The last half-sweep at one temperature can share the means with the signals.
      if (sweep < settings_.n_sweeps || settings_.n_temperatures > 1)
        chains_.sample_hidden(key(sweep)(2));
      context_.poll();
    }
    return n_chains;
  }

  void set_plain_signal(int r, float weight, float* row) {
    to_hidden_means(row, row, net_.width());
    learner_.set_signal(r, weight, [&](int j) { return weight * load(row + j); });
  }

  const Context& context_;
  const Network& net_;
  const StepSettings& settings_;
  Learner& learner_;
  Pass pass_;
  Chains chains_;
  LabelStep labels_;
  std::optional<PoolBatch> pool_;
  std::optional<TrustRegion> trust_;
  float first_share_ = 1;  // of the rate, which the learner's rule already has
  Batch batches_[2];       // a pass reads the rows of two steps
  Batch* data_ = batches_;
  std::vector<int32_t> classes_;
  std::vector<float> chain_weights_;
  Dense input_;  // of the data, from its features
};

}  // namespace

float train(const Context& context, Network net, const Optimizer& optimizer,
            const StepSettings& settings, TrainingRows rows, ChainState& chains) {
  // Lazy decay needs one rate for the whole call. Later changes of it scale the gradient alone.
  const float share = TrustRegion::share_of(optimizer.rate_share);
  const StepRule rule{share * settings.rule.rate, settings.rule.momentum, settings.rule.decay};
  Learner learner(context, net, optimizer, rule, share * settings.variance_rate);
  Trainer trainer(context, net, learner, settings);
  if (optimizer.rate_share) trainer.start_trust_region(*rows.probes, optimizer.rate_share);
  if (rows.pool.members) trainer.use_pool(rows.pool);
  if (settings.persistent) trainer.load_chains(chains);
  const float largest = run_steps(
      context, learner, settings, rows.order.size(),
      [&](int64_t first, int n, uint64_t number) { trainer.step(rows, first, n, number); },
      [&] { trainer.finish(); });
  chains = trainer.saved_chains();
  return largest;
}

}  // namespace boltz
