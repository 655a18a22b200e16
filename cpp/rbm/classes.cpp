#include "rbm/classes.hpp"

#include "rbm/visible.hpp"

namespace boltz {

void Classes::update() {
  if (!net_.n_classes) return;
  const int width = net_.width();
  weights_.resize(net_.n_classes, width);
  bias_.resize(net_.n_classes);
  Row units(net_.units_per_class());
  for (int y = 0; y < net_.n_classes; ++y) {
    for (int k = 0; k < net_.units_per_class(); ++k) units[k] = {y * net_.units_per_class() + k, 1};
    add_rows(units, net_.labels().weights, 0, width, from_zero, into(weights_[y]));
    bias_[y] = net_.labels().bias_term(units);
  }
}

void Classes::log_posterior(const float* input, std::span<double> out) const {
  for (size_t y = 0; y < out.size(); ++y) {
    const float* u = weights_[y];
    const auto joint = [&](int j) { return hidden_units::bounded(load(input + j)) + load(u + j); };
    out[y] = bias_[y] + hidden_units::log_normalizer(net_.width(), joint);
  }
  const double log_total = log_sum_exp(out);
  for (double& score : out) score -= log_total;
}

int Classes::draw(const float* input, double uniform, std::span<double> posterior) const {
  log_posterior(input, posterior);
  int drawn = 0;
  for (int y = 0; y < int(posterior.size()); ++y) {
    posterior[y] = std::exp(posterior[y]);
    if (uniform >= 0 && posterior[y] > 0) drawn = y;
    uniform -= posterior[y];
  }
  return drawn;
}

void predict_exact(const Context& context, const Network& net, const Matrix& X,
                   double* log_posterior) {
  const Classes classes(net);
  const size_t n_classes = net.n_classes;
  for_each_input(context, net, X, [&](int64_t first, const Batch& batch, DenseView input) {
    for_each_row(context, batch.size(), n_classes * net.width(), [&](int r, int) {
      classes.log_posterior(input[r], {log_posterior + (first + r) * n_classes, n_classes});
    });
  });
}

void predict_mean_field(const Context& context, const Network& net, const Matrix& X,
                        DenseView means) {
  VisibleConditional conditional(context, net.labels());
  Hidden hidden;
  for_each_input(context, net, X, [&](int64_t first, const Batch& batch, DenseView input) {
    hidden.resize(batch.size(), net.width());
    for_each_row(context, batch.size(), 3 * net.width(),
                 [&](int r, int) { to_hidden_means(input[r], hidden.values[r], net.width()); });
    conditional.add_means({hidden}, means.at(first, 0));
  });
}

void predict_gibbs(const Context& context, const Network& net, const Matrix& X, int n_sweeps,
                   int64_t first_row, Key key, DenseView counts) {
  VisibleConditional conditional(context, net.labels());
  Hidden hidden;
  Batch votes(net);
  States& labels = votes.labels();
  Dense joint;
  for_each_input(context, net, X, [&](int64_t first, const Batch& batch, DenseView input) {
    const int n = batch.size();
    joint.resize(n, net.width());
    labels.rows.clear();
    for (int sweep = 0; sweep < n_sweeps; ++sweep) {
      std::copy(input[0], input[n], joint[0]);
      add_label_input(context, net, votes, joint);
      sample_hidden(context, joint, n, key(first_row + first)(sweep)(0), hidden);
      conditional.sample({hidden}, key(first_row + first)(sweep)(1), labels);
      for (int r = 0; r < n; ++r) {
        for (const Entry unit : labels.rows[r]) counts[first + r][unit.index] += 1;
      }
      context.poll();
    }
  });
}

}  // namespace boltz
