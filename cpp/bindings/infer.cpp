#include "rbm/infer.hpp"

#include "bindings/network.hpp"
#include "rbm/classes.hpp"
#include "rbm/marginals.hpp"
#include "rbm/partition.hpp"
#include "rbm/pseudo_likelihood.hpp"

namespace boltz {
namespace {

// A network, and the Python arrays behind it.
struct Model : Views, Network {
  explicit Model(py::handle object) { static_cast<Network&>(*this) = network(object); }
  Model(py::handle object, const Matrix& X) : Model(object) { require_shape(X, "X", n_features()); }
};

// A float32 matrix of zeros, filled by kernel(context, its rows).
template <class Kernel>
Array<float> table(int64_t n_rows, int n_columns, int n_threads, Kernel kernel) {
  auto out = py::module_::import("numpy")
                 .attr("zeros")(py::make_tuple(n_rows, n_columns), "float32")
                 .cast<Array<float>>();
  const DenseView rows{out.mutable_data(), n_columns};
  run(n_threads, [&](const Context& context) { kernel(context, rows); });
  return out;
}

// A float64 vector, filled by kernel(context, its values).
template <class Kernel>
Array<double> column(int64_t size, int n_threads, Kernel kernel) {
  std::vector<double> out(size);
  run(n_threads, [&](const Context& context) { kernel(context, out.data()); });
  return to_array(std::move(out));
}

// None stands for rows without unknown values.
std::optional<Effort> effort_of(py::handle object) {
  if (object.is_none()) return {};
  const auto count = [&](const char* name) { return object.attr(name).cast<int>(); };
  const Effort effort{count("least_runs"),
                      count("most_runs"),
                      count("n_cooling"),
                      count("n_measured"),
                      count("most_cooling"),
                      object.attr("seed").cast<uint64_t>(),
                      object.attr("by_content").cast<bool>()};
  require(0 < effort.least_runs && effort.least_runs <= effort.most_runs && effort.n_cooling > 0 &&
              effort.n_measured > 0,
          "an effort needs runs and sweeps");
  return effort;
}

Array<float> py_hidden_probabilities(py::object network, const Matrix& X, py::object holes,
                                     int n_threads) {
  const Model net(network, X);
  const auto effort = effort_of(holes);
  return table(X.n_rows, net.n_hidden, n_threads, [&](const Context& context, DenseView out) {
    effort ? marginal_hidden(context, net, X, *effort, out)
           : hidden_probabilities(context, net, X, out);
  });
}

Array<float> py_visible_means(py::object network, const Matrix& H, int n_threads) {
  const Model net(network);
  require_shape(H, "H", net.n_hidden);
  return table(H.n_rows, net.n_features(), n_threads,
               [&](const Context& context, DenseView out) { visible_means(context, net, H, out); });
}

Array<double> py_energies(py::object network, const Matrix& X, const Matrix* H, int n_threads) {
  const Model net(network, X);
  if (H) require_shape(*H, "H", net.n_hidden, X.n_rows);
  return column(X.n_rows, n_threads,
                [&](const Context& context, double* out) { energies(context, net, X, H, out); });
}

Array<double> py_marginal_energies(py::object network, const Matrix& X, py::object holes,
                                   int n_threads) {
  const Model net(network, X);
  const Effort effort = effort_of(holes).value();
  return column(2 * X.n_rows, n_threads, [&](const Context& context, double* out) {
    marginal_energies(context, net, X, effort, out);
  });
}

Array<double> py_marginal_joint_energies(py::object network, const Matrix& X, const Matrix& H,
                                         int n_threads) {
  const Model net(network, X);
  require_shape(H, "H", net.n_hidden, X.n_rows);
  return column(X.n_rows, n_threads, [&](const Context& context, double* out) {
    energies(context, net, X, &H, out);
    sum_over_holes(context, net, X, H, out);
  });
}

// The scores of the rows and then, `with_error`, their squared errors.
Array<double> py_pseudo_likelihood(py::object network, const Matrix& X, const Matrix& weights,
                                   py::object classes, py::object holes, bool with_error,
                                   int n_threads) {
  Model net(network, X);
  require_shape(weights, "weights", net.n_features(), 1);
  const SiteSample sample{&weights, net.classes(classes, net, X.n_rows), 0, effort_of(holes)};
  return column(X.n_rows * (1 + with_error), n_threads, [&](const Context& context, double* out) {
    pseudo_likelihood(context, net, X, sample, out, with_error ? out + X.n_rows : nullptr);
  });
}

Array<double> py_score_one_site(py::object network, const Matrix& X, py::object holes,
                                uint64_t seed, int n_threads) {
  const Model net(network, X);
  const SiteSample sample{.seed = seed, .effort = effort_of(holes)};
  return column(X.n_rows, n_threads, [&](const Context& context, double* out) {
    pseudo_likelihood(context, net, X, sample, out, nullptr);
  });
}

Array<double> py_predict_exact(py::object network, const Matrix& X, py::object holes,
                               int n_threads) {
  const Model net(network, X);
  const auto effort = effort_of(holes);
  require(net.n_classes, "the network has no labels");
  return column(X.n_rows * net.n_classes, n_threads, [&](const Context& context, double* out) {
    effort ? marginal_classes(context, net, X, *effort, out) : predict_exact(context, net, X, out);
  });
}

Array<float> py_predict_votes(py::object network, const Matrix& X, int n_sweeps, int64_t first_row,
                              uint64_t seed, int n_threads) {
  const Model net(network, X);
  require(net.n_classes, "the network has no labels");
  return table(X.n_rows, net.labels().size, n_threads, [&](const Context& context, DenseView out) {
    n_sweeps ? predict_gibbs(context, net, X, n_sweeps, first_row, Key(seed), out)
             : predict_mean_field(context, net, X, out);
  });
}

py::tuple py_gibbs(py::object network, int64_t n_chains, const Matrix* initial, py::object classes,
                   bool keep_labels, int n_sweeps, py::object hazards, uint64_t seed,
                   int n_threads) {
  Model net(network);
  if (initial) require_shape(*initial, "initial", net.n_features(), n_chains);
  const GibbsRun settings{n_chains,    initial,  net.classes(classes, net, n_chains),
                          keep_labels, n_sweeps, net.hazards(hazards, net),
                          seed};
  require(settings.classes || !net.n_classes || !(initial || keep_labels),
          "these chains need classes");
  return to_csr(
      run(n_threads, [&](const Context& context) { return gibbs(context, net, settings); }));
}

py::tuple py_sample_visible(py::object network, const Matrix& H, uint64_t seed, int n_threads) {
  const Model net(network);
  require_shape(H, "H", net.n_hidden);
  return to_csr(run(n_threads,
                    [&](const Context& context) { return sample_visible(context, net, H, seed); }));
}

Array<float> py_fill_holes(py::object network, const Matrix& X, py::object holes,
                           py::object classes, bool with_means, int n_threads) {
  Model net(network, X);
  const Effort effort = effort_of(holes).value();
  const int32_t* labels = net.classes(classes, net, X.n_rows);
  return to_array(run(n_threads, [&](const Context& context) {
    return fill_holes(context, net, X, labels, effort, with_means);
  }));
}

double py_exact_log_partition(py::object network, bool over_hidden, int n_threads) {
  const Model net(network);
  require(!net.n_classes, "the network must have no labels");
  return run(n_threads, [&](const Context& context) {
    return exact_log_partition(context, net, over_hidden);
  });
}

Array<double> py_anneal(py::object network, int64_t n_runs, const Matrix* initial,
                        int n_temperatures, uint64_t seed, int n_threads) {
  const Model net(network);
  require(!net.n_classes, "the network must have no labels");
  if (initial) require_shape(*initial, "initial", net.n_features(), n_runs);
  return column(n_runs, n_threads, [&](const Context& context, double* out) {
    anneal(context, net, initial, n_temperatures, Key(seed), {out, size_t(n_runs)});
  });
}

}  // namespace

void bind_infer(py::module_ module) {
  using namespace py::literals;
  module.def("hidden_probabilities", &py_hidden_probabilities);
  module.def("visible_means", &py_visible_means);
  module.def("energies", &py_energies);
  module.def("marginal_joint_energies", &py_marginal_joint_energies);
  module.def("marginal_energies", &py_marginal_energies);
  module.def("pseudo_likelihood", &py_pseudo_likelihood, "network"_a, "X"_a, "weights"_a,
             py::kw_only(), "classes"_a, "holes"_a, "with_error"_a, "n_threads"_a);
  module.def("score_one_site", &py_score_one_site);
  module.def("predict_exact", &py_predict_exact);
  module.def("predict_votes", &py_predict_votes);
  module.def("gibbs", &py_gibbs, "network"_a, "n_chains"_a, py::kw_only(), "initial"_a, "classes"_a,
             "keep_labels"_a, "n_sweeps"_a, "hazards"_a, "seed"_a, "n_threads"_a);
  module.def("sample_visible", &py_sample_visible);
  module.def("fill_holes", &py_fill_holes, "network"_a, "X"_a, "holes"_a, py::kw_only(),
             "classes"_a, "with_means"_a, "n_threads"_a);
  module.def("exact_log_partition", &py_exact_log_partition);
  module.def("anneal", &py_anneal);
}

}  // namespace boltz
