#include "rbm/infer.hpp"

#include "rbm/classes.hpp"
#include "rbm/columns.hpp"
#include "rbm/visible.hpp"

namespace boltz {
namespace {

// Calls visit(unit and its value, weight) for the sampled sites of one row.
template <class Type, class Visit>
void for_each_site(const Layer& layer, const Row& row, SiteSample sample, int64_t r, Visit visit) {
  const auto find = [&](int unit) {
    const auto found = within(row, {unit, unit + 1});
    return found.empty() ? Entry{unit, 0} : found[0];
  };
  if (sample.single) {
    const int n = Type::kGrouped ? int(row.size()) : layer.size;
    const int k = int(Key(sample.seed).uniform(r) * n);
    if (n) visit(Type::kGrouped ? row[k] : find(k), n);
    return;
  }
  if (sample.units_on) {
    for (const Entry unit : row) visit(unit, 1);
  }
  for (const auto [i, weight] : sample.others) {
    const Entry unit = find(i);
    if (!sample.units_on || unit.value == 0) visit(unit, weight);
  }
}

double site_error(const auto& units, const Layer& layer, Entry unit, const float* hidden,
                  std::vector<float>& means) {
  const Range site = units.site(unit.index);
  means.assign(padded(site.size()), kNever);
  for (int i = site.begin; i < site.end; ++i) {
    means[i - site.begin] = layer.bias[i] + dot(layer.weights[i], hidden, layer.width());
  }
  units.to_means({site, means.data()});
  means[unit.index - site.begin] -= unit.value;
  double total = 0;
  for (int k = 0; k < site.size(); ++k)
    total += std::pow(double(means[k]) * units.unit_length(unit.index), 2);
  return total;
}

}  // namespace

void hidden_probabilities(const Context& context, const Network& net, const Matrix& X, Block out) {
  const Classes classes(net);
  const int width = net.width(), n_classes = net.n_classes();
  for_each_input(context, net, X, [&](int64_t first, const Batch& batch, Block input) {
    for_each_row(context, batch.size(), width * (2. + n_classes), [&](int r, int) {
      if (n_classes == 0) {
        to_probabilities(input[r], input[r], width);
        std::copy_n(input[r], net.n_hidden, out[first + r]);
        return;
      }
      std::vector<double> log_posterior(n_classes);
      std::vector<float> mixture(width);
      classes.log_posterior(input[r], log_posterior);
      for (int y = 0; y < n_classes; ++y) {
        classes.add_hidden(input[r], y, float(std::exp(log_posterior[y])), 1, mixture.data());
      }
      for (int j = 0; j < net.n_hidden; ++j) out[first + r][j] = std::min(mixture[j], 1.f);
    });
  });
}

void visible_means(const Context& context, const Network& net, const Matrix& H, Block out) {
  VisibleConditional conditional(context, net.features);
  Hidden hidden;
  for_each_chunk(context, H.n_rows, [&](int64_t first, int n) {
    hidden.read(context, H, net.width(), first, n);
    conditional.add_means({hidden}, out.at(first, 0));
  });
}

void energies(const Context& context, const Network& net, const Matrix& X, const Matrix* H,
              double* out) {
  PerWorker<Row> scratch(context);
  for_each_input(context, net, X, [&](int64_t first, const Batch& batch, Block input) {
    for_each_row(context, batch.size(), 2 * net.width(), [&](int r, int worker) {
      double energy = net.features.energy(batch.rows[r]);
      if (H) {
        H->read_row(first + r, scratch[worker]);
        for (const auto [j, value] : scratch[worker]) energy -= double(value) * input[r][j];
      } else {
        energy -= sum_softplus(net.width(), from(input[r]));
      }
      out[first + r] = energy;
    });
  });
}

void pseudo_likelihood(const Context& context, const Network& net, const Matrix& X,
                       SiteSample sample, double* log_probability, double* squared_error) {
  const Layer& layer = net.features;
  const int width = net.width();
  Batch labels;
  for_each_input(context, net, X, [&](int64_t first, const Batch& batch, Block input) {
    if (sample.classes)
      labels.set_classes(context, net, {sample.classes + first, batch.rows.size()});
    add_label_input(context, net, labels, input);
    const auto score_row = [&]<class Type>(const Type& units, int r) {
      const Blanket blanket{layer.weights, layer.bias, input[r], width};
      std::vector<float> hidden(width), means;
      to_probabilities(input[r], hidden.data(), width);
      double total = 0, error = 0;
      for_each_site<Type>(layer, batch.rows[r], sample, first + r, [&](Entry unit, double weight) {
        total += weight * units.log_conditional(blanket, unit);
        if (squared_error) error += weight * site_error(units, layer, unit, hidden.data(), means);
      });
      log_probability[first + r] = total;
      if (squared_error) squared_error[first + r] = error;
    };
    // Rows can be slow, so interrupts are answered after every few.
    const double cycles =
        width * (1 + sample.others.size() + sample.units_on * batch.mean_length());
    const int run = std::max(2 * context.n_threads, int(1e7 / cycles));
    for (int begin = 0; begin < batch.size(); begin += run) {
      for_each_row(context, std::min(run, batch.size() - begin), cycles, [&](int k, int) {
        std::visit([&](const auto& units) { score_row(units, begin + k); }, layer.units);
      });
      context.poll();
    }
  });
}

}  // namespace boltz
