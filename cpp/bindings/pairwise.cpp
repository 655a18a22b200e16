#include "bindings/common.hpp"
#include "pairwise/chains.hpp"

namespace boltz {
namespace {

template <class Enum>
Enum named(const std::string& name, std::initializer_list<const char*> names) {
  const auto found = std::find(names.begin(), names.end(), name);
  require(found != names.end(), "unknown dynamics or order: " + name);
  return Enum(found - names.begin());
}

py::tuple advance(const Matrix& values, double scale, py::handle fields_object,
                  py::handle spins_object, py::handle temperatures_object,
                  const std::string& dynamics, const std::string& order, int64_t n_sweeps,
                  double seconds, int64_t n_records, uint64_t seed, int n_threads) {
  const ScaledMatrix couplings{values, scale};
  const int n = values.n_columns;
  require(n > 0 && values.n_rows == n, "couplings must be square and not empty");
  require(scale == 1 || couplings.doubles(), "only a C-ordered float64 array can be scaled");
  auto spins = checked<int8_t>(spins_object, "spins", {-1, n});
  const auto fields = checked<float>(fields_object, "fields", {-1, n});
  const auto temperatures = checked<double>(temperatures_object, "temperatures", {-1});
  const int64_t count = spins.shape(0);
  require(fields.shape(0) == 1 || fields.shape(0) == count, "fields must have 1 row, or 1 a chain");
  require(temperatures.size() > 0, "temperatures must not be empty");
  require(n_sweeps >= 0 && n_sweeps <= int64_t(1) << 62, "n_sweeps must be from 0 to 2**62");
  require(n_records >= 0 && n_records <= (seconds > 0 ? 0 : n_sweeps + 1),
          "n_records must be from 0 to n_sweeps + 1, and 0 for a timed run");

  Array<int8_t> endings(count);
  Array<double> energies({count, n_records}), magnetizations({count, n_records});
  const Schedule schedule{.dynamics = named<Dynamics>(dynamics, {"gibbs", "metropolis", "descent"}),
                          .order = named<Order>(order, {"sequential", "random", "synchronous"}),
                          .temperatures = {temperatures.data(), size_t(temperatures.size())},
                          .n_sweeps = n_sweeps,
                          .seconds = seconds};
  const SpinChains chains{.count = count,
                          .spins = spins.mutable_data(),
                          .fields = {fields.data(), size_t(fields.size())},
                          .endings = reinterpret_cast<Ending*>(endings.mutable_data()),
                          .n_records = n_records,
                          .energies = energies.mutable_data(),
                          .magnetizations = magnetizations.mutable_data()};
  run(n_threads,
      [&](const Context& context) { run_chains(context, couplings, schedule, chains, seed); });
  return py::make_tuple(energies, magnetizations, endings);
}

}  // namespace

void bind_pairwise(py::module_ module) {
  using namespace py::literals;
  module.def("advance", &advance, "couplings"_a, "scale"_a, "fields"_a, "spins"_a, "temperatures"_a,
             py::kw_only(), "dynamics"_a, "order"_a, "n_sweeps"_a, "seconds"_a, "n_records"_a,
             "seed"_a, "n_threads"_a);
}

}  // namespace boltz
