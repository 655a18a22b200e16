#include "rbm/training/train.hpp"

#include "bindings/network.hpp"
#include "rbm/initialize.hpp"

namespace boltz {
namespace {

Optimizer optimizer_of(Views& views, py::handle object, const Network& net) {
  const int width = net.width();
  Optimizer optimizer{.hidden_offset = views.floats_or_null(object, "hidden_offset", {width}),
                      .hidden_velocity = views.floats_or_null(object, "hidden_velocity", {width})};
  optimizer.rate_share = views.floats_or_null(object, "rate_share", {1});
  if (!object.attr("hidden_axes").is_none()) {
    const int n = optimizer.n_axes = int(py::len(object.attr("hidden_axes")));
    require(n <= Whitening::kMostAxes, "there are too many hidden_axes");
    optimizer.hidden_axes = {views.floats(object, "hidden_axes", {n, width}), width};
  }
  const py::list blocks = object.attr("blocks");
  require(blocks.size() == net.blocks.size(), "the optimizer must have the network's blocks");
  for (size_t b = 0; b < net.blocks.size(); ++b) {
    const py::object own = blocks[b];
    const int n = net.blocks[b].size;
    const Optimizer::OfBlock arrays{views.floats(own, "step_sizes", {n}),
                                    views.floats_or_null(own, "offset", {n}),
                                    views.floats_or_null(own, "weight_velocity", {n, width}),
                                    views.floats_or_null(own, "bias_velocity", {n}),
                                    views.floats_or_null(own, "bias_factors", {n})};
    require(!arrays.weight_velocity == !arrays.bias_velocity, "velocities must come in pairs");
    optimizer.blocks.push_back(arrays);
  }
  return optimizer;
}

StepSettings settings_of(Views& views, py::handle object, const Network& net) {
  const auto real = [&](const char* name) { return object.attr(name).cast<float>(); };
  const auto count = [&](const char* name) {
    const int value = object.attr(name).cast<int>();
    require(value > 0, std::string(name) + " must be positive");
    return value;
  };
  return {{real("learning_rate"), real("momentum"), real("weight_decay")},
          real("variance_rate"),
          real("radius"),
          real("pool_share"),
          real("restart_chance"),
          real("discriminative"),
          real("generative"),
          count("batch_size"),
          count("full_step_rows"),
          count("n_sweeps"),
          object.attr("persistent").cast<bool>(),
          count("n_temperatures"),
          views.hazards(object.attr("hazards"), net),
          object.attr("seed").cast<uint64_t>(),
          object.attr("first_step").cast<uint64_t>()};
}

std::vector<Row> rows_of(const Matrix& matrix) {
  std::vector<Row> rows(matrix.n_rows);
  for (int64_t r = 0; r < matrix.n_rows; ++r) matrix.read_row(r, rows[r]);
  return rows;
}

py::tuple to_csr(const std::vector<Row>& rows) {
  SparseRows sparse;
  sparse.append(rows);
  return to_csr(std::move(sparse));
}

py::tuple py_train(py::object network, py::object optimizer_object, py::object settings_object,
                   const Matrix& X, py::object order, py::object classes, py::object weights,
                   const Matrix* probes, const Matrix* members, py::object offsets,
                   const Matrix& chain_features, const Matrix& chain_hidden, int n_threads) {
  Views views(Views::kWrite);
  const Network net = views.network(network);
  const Optimizer optimizer = optimizer_of(views, optimizer_object, net);
  const StepSettings settings = settings_of(views, settings_object, net);
  const TrainingRows rows{
      X,
      views.indices<int64_t>(order, "order", 0, X.n_rows),
      views.classes(classes, net, X.n_rows),
      views.read<float>(weights, "weights", X.n_rows).data(),
      probes,
      {members, views.read<double>(offsets, "offsets", members ? members->n_rows : 0).data()}};
  if (members) {
    require_shape(*members, "members", net.n_features() + (net.n_classes ? net.labels().size : 0));
    require(
        rows.pool.offsets && members->n_rows && settings.persistent && settings.n_temperatures == 1,
        "a pool needs members, their offsets and persistent chains at one temperature");
    require(settings.pool_share >= 0 && settings.pool_share <= 1, "pool_share must be from 0 to 1");
  }
  require(bool(probes) == bool(optimizer.rate_share), "a trust region needs probes");
  if (probes) require_shape(*probes, "probes", net.n_features());
  require_shape(X, "X", net.n_features());
  require_shape(chain_features, "chain_features", net.n_features());
  require_shape(chain_hidden, "chain_hidden", net.n_hidden, chain_features.n_rows);
  require(bool(rows.classes) == bool(net.n_classes), "a network with labels needs classes");
  require(settings.persistent
              ? chain_hidden.n_rows > 0 && chain_hidden.n_rows % settings.n_temperatures == 0
              : settings.n_temperatures == 1,
          "every temperature must have as many persistent chains");
  ChainState chains{rows_of(chain_features), rows_of(chain_hidden)};
  const float largest = run(n_threads, [&](const Context& context) {
    return train(context, net, optimizer, settings, rows, chains);
  });
  return py::make_tuple(largest, to_csr(chains.features), to_csr(chains.hidden));
}

float py_train_directed(py::object network, py::object optimizer_object, py::object settings_object,
                        const Matrix& V, const Matrix& H, bool upward, int n_threads) {
  Views views(Views::kWrite);
  const Network net = views.network(network);
  const Optimizer optimizer = optimizer_of(views, optimizer_object, net);
  const StepSettings settings = settings_of(views, settings_object, net);
  require(!net.n_classes, "the network must have no labels");
  require_shape(V, "V", net.n_features());
  require_shape(H, "H", net.n_hidden, V.n_rows);
  return run(n_threads, [&](const Context& context) {
    return train_directed(context, net, optimizer, settings, V, H, upward);
  });
}

void py_initialize(py::object network, int block, py::object deviations_object,
                   py::object means_object, uint64_t seed, int n_threads) {
  Views views(Views::kWrite);
  const Network net = views.network(network);
  const int n = net.blocks.at(block).size;
  const auto deviations = views.read<float>(deviations_object, "deviations", n);
  const auto means = views.read<float>(means_object, "means", n);
  require(!deviations.empty() && !means.empty(), "deviations and means are required");
  run(n_threads, [&](const Context& context) {
    initialize(context, net, block, deviations, means, Key(seed));
  });
}

}  // namespace

void bind_train(py::module_ module) {
  module.def("initialize", &py_initialize);
  module.def("train", &py_train);
  module.def("train_directed", &py_train_directed);
}

}  // namespace boltz
