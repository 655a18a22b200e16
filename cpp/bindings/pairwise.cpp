#include <pybind11/stl.h>

#include "bindings/common.hpp"
#include "pairwise/chains.hpp"
#include "pairwise/ensemble.hpp"
#include "pairwise/local_search.hpp"

namespace boltz {
namespace {

template <class Enum>
Enum named(const std::string& name, std::initializer_list<const char*> names) {
  const auto found = std::find(names.begin(), names.end(), name);
  require(found != names.end(), "unknown dynamics or order: " + name);
  return Enum(found - names.begin());
}

Order order_named(const std::string& name) {
  return named<Order>(name, {"sequential", "random", "synchronous"});
}

std::vector<double> checked_temperatures(py::handle object) {
  const auto temperatures = checked<double>(object, "temperatures", {-1});
  std::vector<double> values(temperatures.data(), temperatures.data() + temperatures.size());
  require(!values.empty() && std::ranges::all_of(values, [](double t) { return t >= 0; }),
          "temperatures must be at least 0, and not empty");
  for (double& value : values) value = std::abs(value);  // -0 would divide to the wrong infinity
  return values;
}

// A schedule that owns its temperatures.
struct OwnedSchedule {
  std::vector<double> temperatures;
  Schedule rest;

  Schedule view() const {
    Schedule schedule = rest;
    schedule.temperatures = temperatures;
    return schedule;
  }
};

OwnedSchedule make_schedule(py::handle temperatures, const std::string& dynamics,
                            const std::string& order, int64_t n_sweeps, double seconds) {
  require(n_sweeps >= 0 && n_sweeps <= int64_t(1) << 62, "n_sweeps must be from 0 to 2**62");
  return {checked_temperatures(temperatures),
          {.dynamics = named<Dynamics>(dynamics, {"gibbs", "metropolis", "descent"}),
           .order = order_named(order),
           .n_sweeps = n_sweeps,
           .seconds = seconds}};
}

py::tuple advance(const Matrix& values, double scale, py::handle field_object,
                  py::handle spins_object, const OwnedSchedule& owned, int64_t n_records,
                  uint64_t seed, int n_threads) {
  const ScaledMatrix couplings{values, scale};
  const Schedule schedule = owned.view();
  const int n = values.n_columns;
  require(n > 0 && values.n_rows == n, "couplings must be square and not empty");
  require(scale == 1 || couplings.doubles(), "only a C-ordered float64 array can be scaled");
  auto spins = checked<int8_t>(spins_object, "spins", {-1, n});
  const auto field = checked<float>(field_object, "field", {n});
  require(n_records >= 0 && n_records <= (schedule.seconds > 0 ? 0 : schedule.n_sweeps + 1),
          "n_records must be from 0 to n_sweeps + 1, and 0 for a timed run");

  const int64_t count = spins.shape(0);
  Array<int8_t> endings(count);
  Array<double> energies({count, n_records});
  const SpinChains chains{.count = count,
                          .spins = spins.mutable_data(),
                          .endings = reinterpret_cast<Ending*>(endings.mutable_data()),
                          .n_records = n_records,
                          .energies = energies.mutable_data()};
  run(n_threads, [&](const Context& context) {
    run_chains(context, couplings, {field.data(), size_t(n)}, schedule, chains, seed);
  });
  return py::make_tuple(energies, endings);
}

SpinGraph make_spin_graph(py::handle starts_object, py::handle neighbours_object,
                          py::handle couplings_object, py::handle field_object) {
  const auto field = checked<double>(field_object, "field", {-1});
  const int64_t n = field.size();
  require(n > 0 && n <= 1 << 28, "a model must have from 1 to 2**28 spins");
  const auto starts = checked<int64_t>(starts_object, "starts", {n + 1});
  const auto neighbours = checked<int64_t>(neighbours_object, "neighbours", {-1});
  const auto couplings = checked<double>(couplings_object, "couplings", {neighbours.size()});
  SpinGraph graph{{starts.data(), starts.data() + n + 1},
                  std::vector<SpinGraph::Link>(neighbours.size()),
                  {field.data(), field.data() + n}};
  bool is_valid = graph.starts[0] == 0 && graph.starts[n] == neighbours.size() &&
                  std::ranges::is_sorted(graph.starts);
  const int64_t* ends = neighbours.data();
  const double* values = couplings.data();
  for (size_t k = 0; k < graph.links.size(); ++k) {
    is_valid &= ends[k] >= 0 && ends[k] < n;
    graph.links[k] = {int(ends[k]), values[k]};
  }
  require(is_valid, "an index of the couplings is out of range");
  return graph;
}

void advance_in_lanes(const SpinGraph& graph, py::handle spins_object, const OwnedSchedule& owned,
                      uint64_t seed, int n_threads) {
  auto spins = checked<int8_t>(spins_object, "spins", {-1, graph.size()});
  require(owned.rest.dynamics != Dynamics::kDescent, "lanes cannot descend");
  const SpinChains chains{spins.shape(0), spins.mutable_data()};
  run(n_threads, [&](const Context& context) {
    run_chains_in_lanes(context, graph, owned.view(), chains, seed);
  });
}

Array<double> spin_energies(const SpinGraph& graph, py::handle spins_object,
                            py::handle reference_object, int n_threads) {
  const auto spins = checked<int8_t>(spins_object, "spins", {-1, graph.size()});
  std::vector<int8_t> reference;
  if (!reference_object.is_none()) {
    const auto state = checked<int8_t>(reference_object, "reference", {graph.size()});
    reference.assign(state.data(), state.data() + state.size());
  }
  const int64_t count = spins.shape(0);
  Array<double> energies(count);
  double* target = energies.mutable_data();
  run(n_threads, [&](const Context& context) {
    write_energies(context, graph, spins.data(), count, reference, target);
  });
  return energies;
}

py::tuple flip_costs(const SpinGraph& graph, py::handle spins_object) {
  const auto spins = checked<int8_t>(spins_object, "spins", {graph.size()});
  Array<double> costs(graph.size()), barriers(graph.size());
  write_flip_costs(graph, spins.data(), costs.mutable_data(), barriers.mutable_data());
  return py::make_tuple(costs, barriers);
}

void py_descend(const SpinGraph& graph, py::handle spins_object, int n_threads) {
  auto spins = checked<int8_t>(spins_object, "spins", {-1, graph.size()});
  int8_t* rows = spins.mutable_data();
  const int64_t count = spins.shape(0);
  run(n_threads, [&](const Context& context) { descend(context, graph, rows, count); });
}

void py_tabu_search(const SpinGraph& graph, py::handle spins_object,
                    const std::vector<int32_t>& tenures, double seconds, uint64_t seed,
                    int n_threads) {
  auto spins = checked<int8_t>(spins_object, "spins", {py::ssize_t(tenures.size()), graph.size()});
  require(std::ranges::all_of(tenures, [&](int t) { return t >= 0 && t <= graph.size(); }),
          "each tenure must be from 0 to the number of spins");
  int8_t* rows = spins.mutable_data();
  run(n_threads,
      [&](const Context& context) { tabu_search(context, graph, rows, tenures, seconds, seed); });
}

Moves make_moves(const std::vector<std::string>& sweeps, double clusters_below, double trades_below,
                 int trade_every, bool exchange) {
  require(trade_every >= 1, "trade_every must be at least 1");
  Moves moves{exchange, {}, clusters_below, trades_below, trade_every};
  for (const auto& name : sweeps) {
    moves.sweeps.push_back(named<Dynamics>(name, {"gibbs", "metropolis"}));
  }
  return moves;
}

std::unique_ptr<Ensemble> make_ensemble(const SpinGraph& graph, py::handle temperatures_object,
                                        py::handle spins_object, py::handle reference_object,
                                        const std::string& order, uint64_t seed) {
  const auto temperatures = checked_temperatures(temperatures_object);
  const auto spins =
      checked<int8_t>(spins_object, "spins", {py::ssize_t(temperatures.size()), -1, graph.size()});
  const auto reference = checked<int8_t>(reference_object, "reference", {graph.size()});
  const int64_t n_chains = spins.shape(1);
  require(n_chains > 0 && n_chains <= 1 << 30 && n_chains % 2 == 0, "chains must come in pairs");
  return std::make_unique<Ensemble>(graph, temperatures, int(n_chains), spins.data(),
                                    reference.data(), order_named(order), seed);
}

Array<double> run_ensemble(Ensemble& ensemble, const Moves& moves, int64_t n_records, int64_t every,
                           int n_threads) {
  require(n_records >= 0 && every >= 1 && __int128_t(n_records) * every <= int64_t(1) << 62,
          "a run must have from 0 to 2**62 steps");
  Array<double> records(
      std::vector<py::ssize_t>{kObservables, ensemble.n_rungs(), ensemble.n_chains(), n_records});
  double* target = records.mutable_data();
  run(n_threads,
      [&](const Context& context) { ensemble.run(context, moves, n_records, every, target); });
  return records;
}

void check_rung(const Ensemble& ensemble, int rung) {
  require(rung >= 0 && rung < ensemble.n_rungs(), "no such rung");
}

int count_stuck(const Ensemble& ensemble, int rung) {
  check_rung(ensemble, rung);
  return ensemble.n_stuck(rung);
}

Array<int8_t> states_of(const Ensemble& ensemble, int rung) {
  check_rung(ensemble, rung);
  Array<int8_t> spins({ensemble.n_chains(), ensemble.size()});
  ensemble.write(rung, spins.mutable_data());
  return spins;
}

}  // namespace

void bind_pairwise(py::module_ module) {
  using namespace py::literals;
  py::class_<OwnedSchedule>(module, "Schedule", py::module_local())
      .def(py::init(&make_schedule), "temperatures"_a, py::kw_only(), "dynamics"_a, "order"_a,
           "n_sweeps"_a, "seconds"_a);
  module.def("advance", &advance, "couplings"_a, "scale"_a, "field"_a, "spins"_a, "schedule"_a,
             py::kw_only(), "n_records"_a, "seed"_a, "n_threads"_a);
  py::class_<SpinGraph>(module, "Graph", py::module_local())
      .def(py::init(&make_spin_graph))
      .def("advance", &advance_in_lanes, "spins"_a, "schedule"_a, py::kw_only(), "seed"_a,
           "n_threads"_a)
      .def("energies", &spin_energies, "spins"_a, "reference"_a = py::none(), py::kw_only(),
           "n_threads"_a)
      .def("flip_costs", &flip_costs, "spins"_a)
      .def("descend", &py_descend, "spins"_a, py::kw_only(), "n_threads"_a)
      .def("tabu_search", &py_tabu_search, "spins"_a, "tenures"_a, py::kw_only(), "seconds"_a,
           "seed"_a, "n_threads"_a);
  py::class_<Moves>(module, "Moves", py::module_local())
      .def(py::init(&make_moves), py::kw_only(), "sweeps"_a, "clusters_below"_a, "trades_below"_a,
           "trade_every"_a, "exchange"_a);
  py::class_<Ensemble>(module, "Ensemble", py::module_local())
      .def(py::init(&make_ensemble), py::keep_alive<1, 2>())
      .def("run", &run_ensemble, "moves"_a, "n_records"_a, "every"_a, py::kw_only(), "n_threads"_a)
      .def("n_stuck", &count_stuck)
      .def("states", &states_of);
}

}  // namespace boltz
