#include "rbm/holes.hpp"

#include <numeric>

namespace boltz {
namespace {

constexpr double kRowCycles = 1.5e6;

double sweep_cycles(const Network& net, double n_units) {
  return (n_units + 4 + 3 * net.n_classes) * (80 + net.width() / 4);
}

double n_site_states(const Block& block, Range units) {
  const auto count = [&]<class Type>(const Type& type) {
    return Type::kGrouped ? units.size() : type.n_states(1);
  };
  return std::visit(count, block.units);
}

}  // namespace

double Effort::cycles(const Network& net, const Batch& batch) const {
  double n_units = 0;
  for (const States& states : batch.blocks) {
    for (const Row& missing : states.missing) n_units += double(missing.size()) / batch.size();
  }
  return most_runs * (double(n_cooling) + n_measured) * sweep_cycles(net, n_units);
}

// Calls visit(unit type, site, its inputs given the hidden state).
template <class Visit>
void Holes::for_each_site_input(float beta, Visit visit) {
  for (const Site& site : sites_) {
    const Block& block = *site.block;
    site_input_.resize(1, padded(site.units.size()));
    float* input = site_input_.data;
    for (int i = site.units.begin; i < site.units.end; ++i) {
      const float product = beta ? dot(block.weights[i], vectors_[kHidden], block.width()) : 0;
      *input++ = beta * (product + block.bias[i]) + (1 - beta) * block.base(i);
    }
    std::fill(input, site_input_[1], kNever);
    std::visit([&](const auto& units) { visit(units, site, Inputs{site.units, site_input_.data}); },
               block.units);
  }
}

void Holes::start(const Network& net, const Classes& classes, const Batch& batch, int r,
                  const float* input, int label) {
  net_ = &net;
  classes_ = &classes;
  sites_.clear();
  content_ = 0;
  int n_units = 0;
  for (int b = 0; b < net.n_feature_blocks(); ++b) {
    const Block& block = net.blocks[b];
    for (int end = 0; const Entry unit : batch.blocks[b].missing[r]) {
      if (unit.index < end) continue;
      sites_.push_back({&block, block.site(unit.index), n_units});
      n_units += sites_.back().units.size();
      end = sites_.back().units.end;
    }
    for (const Entry unit : batch.blocks[b].rows[r])
      content_ += Key(b).bits(std::bit_cast<uint64_t>(unit));
  }
  values_.resize(n_units);
  means_.resize(n_units);
  posterior_.resize(label == kNoClass ? net.n_classes : 0);

  const int width = net.width();
  vectors_.resize(kVectors, width);
  float* known = vectors_[kKnown];
  for (int j = 0; j < width; j += kLanes) store(known + j, hidden_units::bounded(load(input + j)));
  known_energy_ = batch.feature_energy(net, r) + hidden_units::log_normalizer(width, from(known)) -
                  hidden_units::log_normalizer(width, from(input));
  for (int j = 0; label != kNoClass && j < width; j += kLanes)
    add_to(known)(j, load(classes.weights(label) + j));

  log_volume_ = 0;
  for_each_site_input(0, [&](const auto& units, const Site& site, Inputs in) {
    log_volume_ += std::log(units.unit_length(in.begin));
    units.to_means(in);
    std::copy_n(in.values, in.size(), &values_[site.first]);
  });
  follow_values();
  std::copy_n(vectors_[kInput], width, vectors_[kStart]);
}

void Holes::explore(const Effort& effort, int64_t row_number, int size, bool needs_input,
                    const Observe& observe) {
  size_ = size;
  figures_.clear();
  shares_.clear();
  deviation_ = 0;
  // The less that is known, the more modes are open, and only slow cooling weighs them well.
  const int boost = 2 * n_units() > net_->n_features() && effort.n_measured > 1 ? 4 : 1;
  const int least_cooling = int(std::min<int64_t>(int64_t(boost) * boost * effort.n_cooling,
                                                  std::max(effort.n_cooling, 1000)));
  const double n_sweeps = double(least_cooling) + effort.n_measured;
  const double n_affordable = boost * boost * kRowCycles / sweep_cycles(*net_, n_units());
  const int n_runs =
      int(std::clamp<double>(n_affordable / n_sweeps, effort.least_runs, boost * effort.most_runs));

  double n_visible = 1;
  for (const Site& site : sites_) n_visible *= n_site_states(*site.block, site.units);
  const double n_hidden = needs_input ? INFINITY : hidden_units::n_states(net_->n_hidden);
  if (std::min(n_visible, n_hidden) <= std::min(2 * n_runs * n_sweeps, 4096.)) {
    n_visible <= n_hidden ? enumerate_visible(uint64_t(n_visible), observe)
                          : enumerate_hidden(observe);
    return weigh_outcomes(1);
  }
  for (int n_cooling = n_runs > 1 ? least_cooling : effort.n_cooling;; n_cooling *= 2) {
    sample_runs(n_runs, n_cooling, effort.n_measured, key_of(effort, row_number)(n_cooling),
                observe);
    if (!(deviation_ > 1) || n_cooling > effort.most_cooling / 2) break;
  }
  // Weights that are far apart would leave one run to stand for all.
  weigh_outcomes(1 / std::fmax(1, deviation_));
  log_total_ -= std::log(n_runs);
}

double Holes::mean(int k) const {
  double total = 0;
  for (int outcome = 0; outcome < n_outcomes(); ++outcome)
    total += share(outcome) * figure(outcome, k);
  return total;
}

std::span<const float> Holes::draw(const Effort& effort, int64_t row_number) {
  if (sites_.empty()) return {};
  const Key key = key_of(effort, row_number);
  cool(effort.n_cooling, false, key(0));
  for (int sweep = 1; sweep <= effort.n_measured; ++sweep) {
    sample_hidden(1, key(sweep)(0));
    sample_sites(1, key(sweep)(1));
  }
  return values_;
}

Key Holes::key_of(const Effort& effort, int64_t row_number) const {
  return Key(effort.seed)(effort.by_content ? content_ : row_number);
}

double* Holes::add_outcome(double log_weight) {
  shares_.push_back(log_weight);
  figures_.resize(figures_.size() + size_);
  return figures_.data() + figures_.size() - size_;
}

void Holes::weigh_outcomes(double power) {
  log_total_ = log_sum_exp(std::span(shares_));
  for (double& x : shares_) x = std::exp(power * (x - log_total_));
  const double total = std::accumulate(shares_.begin(), shares_.end(), 0.0);
  for (double& x : shares_) x /= total;
}

Holes::State Holes::state(std::span<const float> values) const {
  return {vectors_[kInput], vectors_[kMeans], posterior_, values};
}

void Holes::enumerate_visible(uint64_t n_states, const Observe& observe) {
  for (uint64_t number = 0; number < n_states; ++number) {
    std::ranges::fill(values_, 0);
    for (uint64_t digits = number; const auto& [block, units, first] : sites_) {
      const uint64_t n = uint64_t(n_site_states(*block, units));
      // A lone unit has one state more than it has units: off.
      if (digits % n < uint64_t(units.size())) values_[first + digits % n] = 1;
      digits /= n;
    }
    follow_values();
    for (label_ = 0; label_ < n_labels(); ++label_) {
      for (int y = 0; y < int(posterior_.size()); ++y) posterior_[y] = y == label_;
      to_hidden_means(with_label(vectors_[kInput]), vectors_[kMeans], net_->width());
      observe(state(values_), add_outcome(log_weight(1)));
    }
  }
}

void Holes::enumerate_hidden(const Observe& observe) {
  const int width = net_->width();
  const float* hidden = vectors_[kHidden];
  for (uint64_t number = 0; number < hidden_units::n_states(net_->n_hidden); ++number) {
    hidden_units::write_state(number, scratch_);
    const double log_sum = set_hidden(scratch_);
    std::copy_n(hidden, width, vectors_[kMeans]);
    for_each_site_input(1, [&](const auto& units, const Site& site, Inputs in) {
      units.to_means(in);
      std::copy_n(in.values, in.size(), &means_[site.first]);
    });
    for (label_ = 0; label_ < n_labels(); ++label_) {
      for (int y = 0; y < int(posterior_.size()); ++y) posterior_[y] = y == label_;
      const double own = dot(hidden, with_label(vectors_[kKnown]), width) +
                         (posterior_.empty() ? 0 : classes_->bias(label_));
      observe(state(means_), add_outcome(log_sum + own));
    }
  }
}

void Holes::sample_runs(int n_runs, int n_cooling, int n_measured, Key key,
                        const Observe& observe) {
  figures_.clear();
  shares_.clear();
  for (int run = 0; run < n_runs; ++run) {
    double* totals = add_outcome(cool(n_cooling, n_runs > 1, key(run)(0)));
    for (int sweep = 1; sweep <= n_measured; ++sweep) {
      sample_hidden(1, key(run)(sweep)(0));
      sample_sites(1, key(run)(sweep)(1));
      observe(state(means_), totals);
    }
    for (int k = 0; k < size_; ++k) totals[k] /= n_measured;
  }
  const double mean = std::accumulate(shares_.begin(), shares_.end(), 0.0) / n_runs;
  double squares = 0;
  for (const double x : shares_) squares += (x - mean) * (x - mean);
  deviation_ = std::sqrt(squares / std::max(1, n_runs - 1));
}

// Annealed importance sampling. At beta = 0 the sites are independent, and the hidden units see
// their means, so the first state is an exact draw and the sum over all states is known.
double Holes::cool(int n_sweeps, bool weighs, Key key) {
  sample_sites(0, key(0)(1));
  sample_hidden(0, key(0)(0));
  double total = 0;
  if (weighs) {
    total = log_normalizer(0) +
            hidden_units::log_normalizer(net_->width(), from(with_label(vectors_[kStart])));
    if (!posterior_.empty()) total += classes_->bias(label_) - std::log(posterior_[label_]);
  }
  for (int sweep = 1; sweep <= n_sweeps; ++sweep) {
    const float beta = float(sweep) / n_sweeps;
    if (weighs) total += log_weight(beta) - log_weight(float(sweep - 1) / n_sweeps);
    sample_hidden(beta, key(sweep)(0));
    sample_sites(beta, key(sweep)(1));
  }
  return total;
}

// An unknown label is drawn first, with the hidden units summed out.
void Holes::sample_hidden(float beta, Key key) {
  const float* input = input_at(beta);
  if (!posterior_.empty()) label_ = classes_->draw(input, key.uniform(), posterior_);
  to_hidden_means(with_label(input), vectors_[kMeans], net_->width());
  hidden_units::sample_means(net_->width(), vectors_[kMeans], key(0), vectors_[kHidden]);
}

void Holes::sample_sites(float beta, Key key) {
  Random random(key);
  std::ranges::fill(values_, 0);
  for_each_site_input(beta, [&](const auto& units, const Site& site, Inputs in) {
    scratch_.clear();
    units.sample(in, random, scratch_);
    for (const auto [i, value] : scratch_) values_[site.first + i - in.begin] = value;
    if (beta < 1) return;
    units.to_means(in);
    std::copy_n(in.values, in.size(), &means_[site.first]);
  });
  follow_values();
}

void Holes::follow_values() {
  float* input = vectors_[kInput];
  std::copy_n(vectors_[kKnown], net_->width(), input);
  for (auto site = sites_.begin(); site != sites_.end();) {
    const Block* block = site->block;
    for (scratch_.clear(); site != sites_.end() && site->block == block; ++site) {
      for (int k = 0; k < site->units.size(); ++k) {
        if (const float x = values_[site->first + k])
          scratch_.push_back({site->units.begin + k, x});
      }
    }
    add_rows(scratch_, block->weights, 0, net_->width(), from(input), into(input));
  }
}

// Over the sites' states, given the hidden one.
double Holes::log_normalizer(float beta) {
  double total = 0;
  for_each_site_input(
      beta, [&](const auto& units, const Site&, Inputs in) { total += units.log_normalizer(in); });
  return total;
}

// Returns that normaliser.
double Holes::set_hidden(const Row& hidden) {
  std::fill_n(vectors_[kHidden], net_->width(), 0.f);
  for (const auto [j, value] : hidden) vectors_[kHidden][j] = value;
  return log_normalizer(1);
}

// Of the present values and label, with the hidden units summed out. It leaves out the values' own
// energy, which is the same at every beta, and 0 for those that can be enumerated.
double Holes::log_weight(float beta) {
  double total = posterior_.empty() ? 0 : classes_->bias(label_);
  for (const auto& [block, units, first] : sites_) {
    for (int i = units.begin; i < units.end; ++i) {
      total += double(values_[first + i - units.begin]) *
               (double(beta) * block->bias[i] + (1. - beta) * block->base(i));
    }
  }
  return total + hidden_units::log_normalizer(net_->width(), from(with_label(input_at(beta))));
}

const float* Holes::input_at(float beta) {
  if (beta == 1) return vectors_[kInput];
  for (int j = 0; j < net_->width(); j += kLanes) {
    store(vectors_[kMixed] + j,
          beta * load(vectors_[kInput] + j) + (1 - beta) * load(vectors_[kStart] + j));
  }
  return vectors_[kMixed];
}

const float* Holes::with_label(const float* input) {
  if (posterior_.empty()) return input;
  for (int j = 0; j < net_->width(); j += kLanes)
    store(vectors_[kLabelled] + j, load(input + j) + load(classes_->weights(label_) + j));
  return vectors_[kLabelled];
}

}  // namespace boltz
