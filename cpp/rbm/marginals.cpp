#include "rbm/marginals.hpp"

namespace boltz {
namespace {

void add_all(const auto& figures, double* totals) {
  for (const double figure : figures) *totals++ += figure;
}

// Calls visit(row number, its holes, started) for each row. An unknown label is summed over too.
template <class Visit>
void for_each_holes(const Context& context, const Network& net, const Matrix& X,
                    const int32_t* labels, const Effort& effort, Visit visit) {
  const Classes classes(net);
  PerWorker<Holes> holes(context);
  for_each_input(context, net, X, [&](int64_t first, const Batch& batch, DenseView input) {
    for_each_slow_row(context, batch.size(), effort.cycles(net, batch), [&](int r, int worker) {
      const int label = labels ? labels[first + r] : kNoClass;
      holes[worker].start(net, classes, batch, r, input[r], label);
      visit(first + r, holes[worker]);
    });
  });
}

}  // namespace

void marginal_hidden(const Context& context, const Network& net, const Matrix& X,
                     const Effort& effort, DenseView out) {
  const auto observe = [&](const Holes::State& state, double* totals) {
    add_all(std::span(state.hidden, net.n_hidden), totals);
  };
  for_each_holes(context, net, X, nullptr, effort, [&](int64_t row, Holes& holes) {
    holes.explore(effort, row, net.n_hidden, false, observe);
    for (int j = 0; j < net.n_hidden; ++j) out[row][j] = std::min(1.f, float(holes.mean(j)));
  });
}

void marginal_classes(const Context& context, const Network& net, const Matrix& X,
                      const Effort& effort, double* out) {
  const auto observe = [](const Holes::State& state, double* totals) {
    add_all(state.classes, totals);
  };
  for_each_holes(context, net, X, nullptr, effort, [&](int64_t row, Holes& holes) {
    holes.explore(effort, row, net.n_classes, false, observe);
    for (int y = 0; y < net.n_classes; ++y)
      out[row * net.n_classes + y] = std::log(std::clamp(holes.mean(y), 1e-300, 1.0));
  });
}

void marginal_energies(const Context& context, const Network& net, const Matrix& X,
                       const Effort& effort, double* out) {
  for_each_holes(context, net, X, nullptr, effort, [&](int64_t row, Holes& holes) {
    holes.explore(effort, row, 0, false, [](const Holes::State&, double*) {});
    out[2 * row] = holes.free_energy();
    out[2 * row + 1] = holes.deviation();
  });
}

void sum_over_holes(const Context& context, const Network& net, const Matrix& X, const Matrix& H,
                    double* energies) {
  for_each_holes(context, net, X, nullptr, {}, [&](int64_t row, Holes& holes) {
    Row hidden;
    H.read_row(row, hidden);
    energies[row] -= holes.log_sum_given(hidden);
  });
}

std::vector<float> fill_holes(const Context& context, const Network& net, const Matrix& X,
                              const int32_t* labels, const Effort& effort, bool with_means) {
  const auto observe = [](const Holes::State& state, double* totals) {
    add_all(state.values, totals);
  };
  std::vector<std::vector<float>> rows(X.n_rows);
  for_each_holes(context, net, X, labels, effort, [&](int64_t row, Holes& holes) {
    if (!holes.n_units()) return;
    if (with_means) {
      holes.explore(effort, row, holes.n_units(), false, observe);
      holes.append([&](int k) { return holes.mean(k); }, rows[row]);
    } else {
      holes.append([values = holes.draw(effort, row)](int k) { return values[k]; }, rows[row]);
    }
  });
  std::vector<float> values;
  for (const auto& row : rows) values.insert(values.end(), row.begin(), row.end());
  return values;
}

}  // namespace boltz
