#include "rbm/train.hpp"

#include "bindings/network.hpp"
#include "rbm/initialize.hpp"

namespace boltz {
namespace {

LearningState state_of(Views& views, py::handle object, const Network& net) {
  const int n = net.features.size, n_labels = net.labels.size, width = net.width();
  LearningState state;
  if (const py::object velocity = object.attr("velocity"); !velocity.is_none()) {
    state.features = {views.floats(velocity, "weights", {n, width}),
                      views.floats(velocity, "bias", {n})};
    state.labels = {views.floats(velocity, "label_weights", {n_labels, width}),
                    views.floats(velocity, "label_bias", {n_labels})};
    state.hidden_velocity = views.floats(velocity, "hidden_bias", {width});
  }
  state.step_sizes = views.floats(object, "step_sizes", {n});
  state.label_step_size = object.attr("label_step_size").cast<float>();
  state.visible_offset = views.floats_or_null(object, "visible_offset", {n});
  state.hidden_offset = views.floats_or_null(object, "hidden_offset", {width});
  return state;
}

Settings settings_of(Views& views, py::handle object, const Network& net) {
  const auto real = [&](const char* name) { return object.attr(name).cast<float>(); };
  const auto count = [&](const char* name) {
    const int value = object.attr(name).cast<int>();
    require(value > 0, std::string(name) + " must be positive");
    return value;
  };
  return {{real("learning_rate"), real("momentum"), real("weight_decay")},
          std::holds_alternative<Gaussian>(net.features.units) ? real("variance_rate") : 0,
          real("gain_limit"),
          real("discriminative"),
          real("generative"),
          count("batch_size"),
          count("n_sweeps"),
          object.attr("persistent").cast<bool>(),
          count("n_temperatures"),
          views.hazards(object.attr("hazards"), net.features),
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

py::tuple py_train(py::object network, py::object learning, py::object options, const Matrix& X,
                   py::object order, py::object classes, const Matrix& chain_features,
                   const Matrix& chain_hidden, int n_threads) {
  Views views;
  views.writable = true;
  const Network net = views.network(network);
  const LearningState state = state_of(views, learning, net);
  const Settings settings = settings_of(views, options, net);
  const Examples examples{
      X, views.indices<int64_t>(order, "order", X.n_rows),
      views.indices<int32_t>(classes, "classes", net.n_classes(), X.n_rows).data()};
  require_shape(X, "X", net.features.size);
  require_shape(chain_features, "chain_features", net.features.size);
  require_shape(chain_hidden, "chain_hidden", net.width(), chain_features.n_rows);
  require(bool(examples.classes) == bool(net.labels.size), "classes must come with a label layer");
  require(settings.persistent
              ? chain_hidden.n_rows > 0 && chain_hidden.n_rows % settings.n_temperatures == 0
              : settings.n_temperatures == 1,
          "every temperature must have as many persistent chains");
  ChainState chains{rows_of(chain_features), rows_of(chain_hidden)};
  const bool sound = run(n_threads, [&](const Context& context) {
    return train(context, net, state, settings, examples, chains);
  });
  return py::make_tuple(sound, to_csr(chains.features), to_csr(chains.hidden));
}

bool py_train_directed(py::object network, py::object learning, py::object options, const Matrix& V,
                       const Matrix& H, bool upward, int n_threads) {
  Views views;
  views.writable = true;
  const Network net = views.network(network);
  const LearningState state = state_of(views, learning, net);
  const Settings settings = settings_of(views, options, net);
  require_shape(V, "V", net.features.size);
  require_shape(H, "H", net.n_hidden, V.n_rows);
  return run(n_threads, [&](const Context& context) {
    return train_directed(context, net, state, settings, V, H, upward);
  });
}

void py_initialize(py::object network, py::object deviations, py::object means, uint64_t seed,
                   int n_threads) {
  Views views;
  views.writable = true;
  const Network net = views.network(network);
  const auto spread = views.read<float>(deviations, "deviations", net.features.size);
  const auto centre = views.read<float>(means, "means", net.features.size);
  require(!spread.empty() && !centre.empty(), "deviations and means are required");
  run(n_threads,
      [&](const Context& context) { initialize(context, net, spread, centre, Key(seed)); });
}

}  // namespace

void bind_train(py::module_ module) {
  module.def("initialize", &py_initialize);
  module.def("train", &py_train);
  module.def("train_directed", &py_train_directed);
}

}  // namespace boltz
