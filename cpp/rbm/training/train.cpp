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
        row_chains_(context, net, settings.hazards),
        labels_(context, net, learner, settings.discriminative, settings.generative),
        batches_{Batch(net), Batch(net)} {
    row_chains_.keep_missing = true;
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
    const Chains& chains = settings_.persistent ? chains_ : row_chains_;
    ChainState state{chains.visible.joined_features(net_), std::vector<Row>(chains.size())};
    for (int r = 0; r < chains.size(); ++r) {
      for (int j = 0; j < net_.n_hidden; ++j) {  // at infinite temperature, even the padding is on
        if (chains.hidden.values[r][j]) state.hidden[r].push_back({j, 1});
      }
    }
    return state;
  }

  void step(TrainingRows rows, int64_t first, int n, uint64_t number) {
    const int n_persistent = run_passes([&] { read(rows, first, n); }, number);
    const Key key = Key(settings_.seed)(number)(0);
    // A chain weighs as the row that it started from. The persistent ones share the other rows'.
    std::vector<WeightedChains> chains;
    float left = data_->mean_weight();
    if (!starters_.empty()) chains.push_back({row_chains_});
    for (const int r : starters_) {
      chains[0].weights.push_back(-settings_.generative * data_->weight(r) / n);
      left -= data_->weight(r) / n;
    }
    if (n_persistent) {
      const float weight = -settings_.generative * left / n_persistent;
      chains.push_back({chains_, std::vector(n_persistent, weight)});
    }
    const float fullness = std::min(1.f, float(n) / settings_.full_step_rows);
    learner_.begin_step(n + int(starters_.size()) + n_persistent,
                        fullness * (trust_ ? trust_->share() / first_share_ : 1));
    // From here on, the inputs give way to the hidden means.
    std::vector<Phase> phases{{data_, n}};
    for (int first_signal = n; const WeightedChains& set : chains) {
      const int n_chains = int(set.weights.size());
      for_each_row(context_, n_chains, 2 * net_.width(), [&](int c, int) {
        set_plain_signal(first_signal + c, set.weights[c], set.chains.input[c]);
        if (set.chains.betas.empty())
          hidden_units::sample_means(net_.width(), set.chains.input[c], key(4)(c),
                                     set.chains.hidden.values[c]);
      });
      phases.push_back({&set.chains.visible, n_chains});
      first_signal += n_chains;
    }
    if (rows.classes) {
      labels_.set_signals(*data_, classes_, input_);
      labels_.step(chains);
    } else {
      for_each_row(context_, n, 2 * net_.width(), [&](int r, int) {
        set_plain_signal(r, settings_.generative * data_->weight(r) / n, input_[r]);
      });
    }
    learner_.close_step(phases, key(3));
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

  // Contrastive divergence, for every row or for those that persistent chains cannot stand for.
  void run_row_chains(Key key) {
    starters_.clear();
    for (int r = 0; r < data_->size(); ++r) {
      if (!settings_.persistent || data_->lacks_groups(net_, r)) starters_.push_back(r);
    }
    const int n = int(starters_.size());
    if (!n) return;
    for (int b = 0; b < net_.n_feature_blocks(); ++b) {
      States& states = row_chains_.visible.blocks[b];
      states.fill(context_, net_.blocks[b], n, 0,
                  [&](int c) { states.rows[c] = data_->blocks[b].rows[starters_[c]]; });
    }
    row_chains_.input.resize(n, net_.width());
    std::vector<int32_t> classes;
    for (int c = 0; const int r : starters_) {
      std::copy_n(input_[r], net_.width(), row_chains_.input[c++]);
      if (net_.n_classes)
        classes.push_back(labels_.completed(classes_[r], input_[r], key.uniform(r)));
    }
    if (net_.n_classes) row_chains_.visible.set_classes(context_, net_, classes);
    add_label_input(context_, net_, row_chains_.visible, row_chains_.input);
    for (int sweep = 0; sweep < settings_.n_sweeps; ++sweep) {
      row_chains_.sample_hidden(key(sweep)(0));
      pass_.run({}, &row_chains_, key(sweep)(1));
      context_.poll();
    }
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

  // Reads the batch, computes its input and moves the chains. Returns how many persistent ones are
  // at the model's own temperature. They come first.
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
    run_row_chains(key(0)(5));
    if (!settings_.persistent) return 0;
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
  Chains chains_;              // the persistent ones
  Chains row_chains_;          // those that start from a row
  std::vector<int> starters_;  // and these rows
  LabelStep labels_;
  std::optional<PoolBatch> pool_;
  std::optional<TrustRegion> trust_;
  float first_share_ = 1;  // of the rate, which the learner's rule already has
  Batch batches_[2];       // a pass reads the rows of two steps
  Batch* data_ = batches_;
  std::vector<int32_t> classes_;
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
