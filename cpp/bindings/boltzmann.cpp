#include <memory>

#include "bindings/common.hpp"
#include "boltzmann/ascent.hpp"
#include "boltzmann/neighbours.hpp"
#include "boltzmann/sweeps.hpp"

namespace boltz::boltzmann {
namespace {

using namespace py::literals;

const float* per_unit(py::handle object, const char* name, Sites sites) {
  return checked<float>(object, name, {sites.n_units()}).data();
}

Array<float> per_pair(py::handle object, const char* name, Sites sites) {
  return checked<float>(object, name, {sites.n_units(), sites.n_units()});
}

Sites checked_sites(int n_sites, int n_states) {
  require(n_sites > 0 && n_states >= 0 && double(n_sites) * (n_states + 32) * (n_states + 2) < 1e9,
          "there are too many sites or states");  // offsets into a slab have 32 bits
  return {n_sites, n_states};
}

std::unique_ptr<Graph> make_graph(int n_sites, int n_states, py::handle couplings_object,
                                  py::handle fields_object) {
  const Sites sites = checked_sites(n_sites, n_states);
  const float* couplings = per_pair(couplings_object, "couplings", sites).data();
  const float* fields = per_unit(fields_object, "fields", sites);
  return run(1, [&](const Context&) { return std::make_unique<Graph>(sites, couplings, fields); });
}

void write_graph(const Graph& graph, py::handle couplings, py::handle fields) {
  graph.write(per_pair(couplings, "couplings", graph.sites).mutable_data(),
              checked<float>(fields, "fields", {graph.sites.n_units()}).mutable_data());
}

States read_states(int n_sites, int n_states, const Matrix& X) {
  const Sites sites = checked_sites(n_sites, n_states);
  require(X.n_columns <= sites.count, "X has more columns than there are sites");
  return run(1, [&](const Context&) { return States(sites, X); });
}

States subset_of(const States& states, py::handle rows_object) {
  const auto rows = checked<int64_t>(rows_object, "rows", {-1});
  const std::span numbers(rows.data(), rows.size());
  require(std::ranges::all_of(numbers, [&](int64_t r) { return 0 <= r && r < states.size(); }),
          "the rows are out of range");
  return {states, numbers};
}

Array<int16_t> codes_of(const States& states) {
  Array<int16_t> codes({states.size(), int64_t(states.sites.count)});
  states.write(codes.mutable_data());
  return codes;
}

Array<double> counts_of(const States& states, py::handle weights) {
  return to_array(states.counts(checked<double>(weights, "weights", {states.size()}).data()));
}

void require_same(Sites sites, const States& states) {
  require(sites == states.sites, "the states are those of another model");
}

Array<double> py_log_weights(const Graph& graph, const States& states, int n_threads) {
  require_same(graph.sites, states);
  Array<double> out(states.size());
  double* data = out.mutable_data();
  run(n_threads, [&](const Context& context) { log_weights(context, graph, states, data); });
  return out;
}

Array<float> py_unit_inputs(const Graph& graph, const States& states, int n_threads) {
  require_same(graph.sites, states);
  Array<float> out({states.size(), int64_t(graph.sites.n_units())});
  float* data = out.mutable_data();
  run(n_threads, [&](const Context& context) { unit_inputs(context, graph, states, data); });
  return out;
}

Array<double> py_sweep(const Graph& graph, States& chains, py::handle base, py::handle betas_object,
                       py::handle free_object, bool weighs, uint64_t seed, int n_threads) {
  require_same(graph.sites, chains);
  const auto betas = checked<double>(betas_object, "betas", {-1});
  const Path path{per_unit(base, "base", graph.sites), {betas.data(), size_t(betas.size())}};
  FreeSites free;
  if (!free_object.is_none()) {
    const auto marks = checked<uint8_t>(free_object, "free", {-1, graph.sites.count});
    require(marks.shape(0) == 1 || marks.shape(0) == chains.size(),
            "free must have 1 row, or 1 a chain");
    free = {marks.data(), marks.shape(0) == 1 ? 0 : marks.shape(1)};
  }
  Array<double> log_ratios(weighs ? chains.size() : 0);
  double* data = weighs ? log_ratios.mutable_data() : nullptr;
  run(n_threads,
      [&](const Context& context) { sweep(context, graph, path, free, Key(seed), chains, data); });
  return log_ratios;
}

std::unique_ptr<Ascent> make_ascent(Graph& graph, py::handle centre, py::handle mean,
                                    py::handle square, py::handle total) {
  const auto packed = [&](py::handle object, const char* name) {
    return checked<float>(object, name, {packed_size(graph.sites)}).mutable_data();
  };
  const GradientRecord record{packed(mean, "mean"), packed(square, "square"),
                              packed(total, "total")};
  return std::make_unique<Ascent>(graph, per_unit(centre, "centre", graph.sites), record);
}

void add_states(Ascent& ascent, const States& states, float observed, float predicted,
                int n_threads) {
  require_same(ascent.sites(), states);
  require(states.size() > 0, "there must be states to average");
  run(n_threads,
      [&](const Context& context) { ascent.add(context, states, {observed, predicted}); });
}

void add_gradient(Ascent& ascent, py::handle pairs, py::handle fields) {
  ascent.add(pairs.is_none() ? nullptr : per_pair(pairs, "pairs", ascent.sites()).data(),
             per_unit(fields, "fields", ascent.sites()));
}

void take_step(Ascent& ascent, int64_t number, float rate, float field_rate, float decay,
               int n_threads) {
  require(number > 0, "steps count from 1");
  const StepSizes sizes{number, rate, field_rate, decay};
  run(n_threads, [&](const Context& context) { ascent.step(context, sizes); });
}

Array<int64_t> py_count_neighbours(py::handle codes_object, int most_differences, int n_threads) {
  const auto codes = checked<uint8_t>(codes_object, "codes", {-1, -1});
  require(0 < codes.shape(1) && codes.shape(1) <= 1 << 30 && most_differences >= 0,
          "the sites or their differences are out of range");
  return to_array(run(n_threads, [&](const Context& context) {
    return count_neighbours(context, codes.data(), codes.shape(0), int(codes.shape(1)),
                            most_differences);
  }));
}

}  // namespace

void bind(py::module_ module) {
  py::class_<States>(module, "States", py::module_local())
      .def(py::init(&read_states))
      .def("subset", &subset_of)
      .def("codes", &codes_of)
      .def("counts", &counts_of);
  py::class_<Graph>(module, "Graph", py::module_local())
      .def(py::init(&make_graph))
      .def("write", &write_graph)
      .def("coupling_norm", &Graph::coupling_norm)
      .def("log_weights", &py_log_weights)
      .def("inputs", &py_unit_inputs)
      .def("sweep", &py_sweep, "chains"_a, "base"_a, "betas"_a, py::kw_only(), "free"_a, "weighs"_a,
           "seed"_a, "n_threads"_a);
  py::class_<Ascent>(module, "Ascent", py::module_local())
      .def(py::init(&make_ascent), py::keep_alive<1, 2>(), py::keep_alive<1, 4>(),
           py::keep_alive<1, 5>(), py::keep_alive<1, 6>())
      .def("add_states", &add_states, "states"_a, py::kw_only(), "observed"_a, "predicted"_a,
           "n_threads"_a)
      .def("add_gradient", &add_gradient)
      .def("step", &take_step, "number"_a, py::kw_only(), "rate"_a, "field_rate"_a, "decay"_a,
           "n_threads"_a);
  module.def("count_neighbours", &py_count_neighbours);
}

}  // namespace boltz::boltzmann
