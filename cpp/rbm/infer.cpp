#include "rbm/infer.hpp"

#include "rbm/classes.hpp"
#include "rbm/visible.hpp"

namespace boltz {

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

}  // namespace boltz
