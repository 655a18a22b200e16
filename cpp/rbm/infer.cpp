#include "rbm/infer.hpp"

#include "rbm/classes.hpp"
#include "rbm/visible.hpp"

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

}  // namespace

void hidden_probabilities(const Context& context, const Network& net, const Matrix& X,
                          DenseView out) {
  const Classes classes(net);
  const int width = net.width(), n_classes = net.n_classes;
  for_each_input(context, net, X, [&](int64_t first, const Batch& batch, DenseView input) {
    for_each_row(context, batch.size(), width * (2. + n_classes), [&](int r, int) {
      if (n_classes == 0) {
        to_hidden_means(input[r], input[r], width);
        std::copy_n(input[r], net.n_hidden, out[first + r]);
        return;
      }
      std::vector<double> log_posterior(n_classes);
      std::vector<float> mixture(width);
      classes.log_posterior(input[r], log_posterior);
      for (int y = 0; y < n_classes; ++y) {
        const float share = float(std::exp(log_posterior[y]));
        if (share < 0x1p-24f) continue;  // too small to change a float, as for most classes
        classes.for_each_hidden(input[r], y,
                                [&](int j, Floats p) { add_to(mixture.data())(j, share * p); });
      }
      for (int j = 0; j < net.n_hidden; ++j) out[first + r][j] = std::min(mixture[j], 1.f);
    });
  });
}

void visible_means(const Context& context, const Network& net, const Matrix& H, DenseView out) {
  auto conditionals = conditionals_of(context, net);
  Hidden hidden;
  for_each_chunk(context, H.n_rows, [&](int64_t first, int n) {
    hidden.read(context, H, net.width(), first, n);
    for (int b = 0; b < net.n_feature_blocks(); ++b) {
      conditionals[b].add_means({hidden}, out.at(first, net.blocks[b].first_column));
    }
  });
}

void energies(const Context& context, const Network& net, const Matrix& X, const Matrix* H,
              double* out) {
  PerWorker<Row> scratch(context);
  for_each_input(context, net, X, [&](int64_t first, const Batch& batch, DenseView input) {
    for_each_row(context, batch.size(), 2 * net.width(), [&](int r, int worker) {
      double energy = batch.feature_energy(net, r);
      if (H) {
        H->read_row(first + r, scratch[worker]);
        for (const auto [j, value] : scratch[worker]) energy -= double(value) * input[r][j];
      } else {
        energy -= hidden_units::log_normalizer(net.width(), from(input[r]));
      }
      out[first + r] = energy;
    });
  });
}

void pseudo_likelihood(const Context& context, const Network& net, const Matrix& X,
                       SiteSample sample, double* log_probability, double* squared_error) {
  const int width = net.width();
  Batch labelled(net);
  Row weights;
  std::fill_n(log_probability, X.n_rows, 0.0);
  if (squared_error) std::fill_n(squared_error, X.n_rows, 0.0);
  for_each_input(context, net, X, [&](int64_t first, const Batch& batch, DenseView input) {
    if (sample.classes)
      labelled.set_classes(context, net, {sample.classes + first, size_t(batch.size())});
    add_label_input(context, net, labelled, input);
    for (int b = 0; b < net.n_feature_blocks(); ++b) {
      const Block& block = net.blocks[b];
      const States& states = batch.blocks[b];
      if (sample.weights) block.columns_of(*sample.weights).read_row(0, weights);
      const auto score_row = [&]<class Type>(const Type& units, int r) {
        const Blanket blanket{block.weights, block.bias, input[r], width};
        std::vector<float> hidden(width), means;
        to_hidden_means(input[r], hidden.data(), width);
        double total = 0, error = 0;
        const auto add_site = [&](Entry unit, double weight) {
          if (has_unit(states.missing[r], unit.index)) return;
          total += weight * units.log_conditional(blanket, unit);
          if (squared_error) error += weight * site_error(units, block, unit, hidden.data(), means);
        };
        if (sample.weights) {
          for_weighted_sites<Type>(states.rows[r], weights, add_site);
        } else {
          for_one_site<Type>(block, states.rows[r], Key(sample.seed + b).uniform(first + r),
                             add_site);
        }
        log_probability[first + r] += total;
        if (squared_error) squared_error[first + r] += error;
      };
      // Rows can be slow, so interrupts are answered after every few.
      const double cycles =
          width * (1 + (sample.weights ? weights.size() + states.mean_length() : 0));
      const int run = std::max(2 * context.n_threads, int(1e7 / cycles));
      for (int begin = 0; begin < batch.size(); begin += run) {
        for_each_row(context, std::min(run, batch.size() - begin), cycles, [&](int k, int) {
          std::visit([&](const auto& units) { score_row(units, begin + k); }, block.units);
        });
        context.poll();
      }
    }
  });
}

}  // namespace boltz
