#include "rbm/pseudo_likelihood.hpp"

namespace boltz {
namespace {

Entry entry_of(const Row& row, int unit) {
  const auto found = within(row, {unit, unit + 1});
  return found.empty() ? Entry{unit, 0} : found[0];
}

// Calls visit(unit and its value, weight) for one site of a row, found from a uniform draw.
template <class Type, class Visit>
void for_one_site(const Block& block, const Row& row, double draw, Visit visit) {
  const int n = Type::kGrouped ? int(row.size()) : block.size, k = int(draw * n);
  if (n) visit(Type::kGrouped ? row[k] : entry_of(row, k), n);
}

// The same for the sites that SiteSample describes.
template <class Type, class Visit>
void for_weighted_sites(const Row& row, const Row& weights, Visit visit) {
  if (!Type::kDense) {
    for (const Entry unit : row) visit(unit, 1);
  }
  for (const auto [i, weight] : weights) {
    const Entry unit = entry_of(row, i);
    if (Type::kDense || unit.value == 0) visit(unit, weight);
  }
}

// The squared error of a site's mean given these hidden means, in the data's own units.
double site_error(const auto& units, const Block& block, Entry unit, const float* hidden,
                  std::vector<float>& means) {
  const Range site = units.site(unit.index);
  means.assign(padded(site.size()), kNever);
  for (int i = site.begin; i < site.end; ++i) {
    means[i - site.begin] = block.bias[i] + dot(block.weights[i], hidden, block.width());
  }
  units.to_means({site, means.data()});
  means[unit.index - site.begin] -= unit.value;
  double total = 0;
  for (int k = 0; k < site.size(); ++k)
    total += std::pow(double(means[k]) * units.unit_length(unit.index), 2);
  return total;
}

// The sites of one row that are scored.
class ScoredSites {
 public:
  // `weights` are those of a SiteSample, by block. Without any, `key` draws the sites.
  void choose(const Network& net, const Batch& batch, int r, std::span<const Row> weights,
              Key key) {
    sites_.resize(net.n_feature_blocks());
    weights_.clear();
    for (int b = 0; b < net.n_feature_blocks(); ++b) {
      const States& states = batch.blocks[b];
      sites_[b].clear();
      const auto add = [&](Entry unit, double weight) {
        if (has_unit(states.missing[r], unit.index)) return;
        sites_[b].push_back(unit);
        weights_.push_back(weight);
      };
      const auto choose_in = [&]<class Type>(const Type&) {
        weights.empty() ? for_one_site<Type>(net.blocks[b], states.rows[r], key.uniform(b), add)
                        : for_weighted_sites<Type>(states.rows[r], weights[b], add);
      };
      std::visit(choose_in, net.blocks[b].units);
    }
  }

  int size() const { return int(weights_.size()); }
  double weight(int k) const { return weights_[k]; }

  // Writes each one's log probability given this hidden input, and then their squared error.
  void score(const Network& net, const float* input, bool with_error, double* out) {
    hidden_.resize(net.width());
    to_hidden_means(input, hidden_.data(), net.width());
    out[size()] = 0;
    for (int b = 0, k = 0; b < net.n_feature_blocks(); ++b) {
      const Block& block = net.blocks[b];
      const Blanket blanket{block.weights, block.bias, input, net.width()};
      const auto score_in = [&](const auto& units) {
        for (const Entry unit : sites_[b]) {
          if (with_error)
            out[size()] += weight(k) * site_error(units, block, unit, hidden_.data(), means_);
          out[k++] = units.log_conditional(blanket, unit);
        }
      };
      std::visit(score_in, block.units);
    }
  }

 private:
  std::vector<Row> sites_;  // by block
  std::vector<double> weights_;
  std::vector<float> hidden_, means_;
};

// 1 / p(site | the other known ones) is the mean of 1 / p(site | all the others), over the holes
// given every known site.
double log_harmonic_mean(const Holes& holes, int site) {
  std::vector<double> terms;
  for (int k = 0; k < holes.n_outcomes(); ++k)
    terms.push_back(std::log(holes.share(k)) - holes.figure(k, site));
  return -log_sum_exp(std::span(terms));
}

}  // namespace

void pseudo_likelihood(const Context& context, const Network& net, const Matrix& X,
                       SiteSample sample, double* log_probability, double* squared_error) {
  struct Scratch {
    ScoredSites sites;
    Holes holes;
    std::vector<double> scores;
  };
  PerWorker<Scratch> scratch(context);
  const Classes classes(net);
  std::vector<Row> weights(sample.weights ? net.n_feature_blocks() : 0);
  for (size_t b = 0; b < weights.size(); ++b)
    net.blocks[b].columns_of(*sample.weights).read_row(0, weights[b]);

  for_each_input(context, net, X, [&](int64_t first, const Batch& batch, DenseView input) {
    double cycles = net.width();
    for (size_t b = 0; b < weights.size(); ++b)
      cycles += net.width() * (weights[b].size() + batch.blocks[b].mean_length());
    if (sample.effort)
      cycles = cycles * sample.effort->most_runs + sample.effort->cycles(net, batch);
    for_each_slow_row(context, batch.size(), cycles, [&](int r, int worker) {
      Scratch& own = scratch[worker];
      const int64_t row = first + r;
      const int label = sample.classes ? sample.classes[row] : kNoClass;
      own.sites.choose(net, batch, r, weights, Key(sample.seed)(row));
      const int n = own.sites.size();
      own.scores.resize(n + 1);
      if (sample.effort) {
        own.holes.start(net, classes, batch, r, input[r], label);
        own.holes.explore(*sample.effort, row, n + 1, true,
                          [&](const Holes::State& state, double* out) {
                            own.sites.score(net, state.input, squared_error, out);
                          });
        for (int k = 0; k < n; ++k) own.scores[k] = log_harmonic_mean(own.holes, k);
        own.scores[n] = own.holes.mean(n);
      } else {
        for (int j = 0; label != kNoClass && j < net.width(); j += kLanes)
          add_to(input[r])(j, load(classes.weights(label) + j));
        own.sites.score(net, input[r], squared_error, own.scores.data());
      }
      log_probability[row] = 0;
      for (int k = 0; k < n; ++k) log_probability[row] += own.sites.weight(k) * own.scores[k];
      if (squared_error) squared_error[row] = own.scores[n];
    });
  });
}

}  // namespace boltz
