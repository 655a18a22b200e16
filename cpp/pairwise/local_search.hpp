// Searches for low energies by single flips, in double precision. Each row of `spins` is a start,
// and is replaced by the lowest state that its search met.
#pragma once

#include "core/parallel.hpp"
#include "pairwise/graph.hpp"

namespace boltz {

// Sweeps until no flip lowers the energy.
void descend(const Context& context, const SpinGraph& graph, int8_t* spins, int64_t count);

// What each flip costs in a local minimum, or 0 if it is free. Its barrier is lower where the
// neighbours that hold the spin can be flipped first, for less than that saves.
void write_flip_costs(const SpinGraph& graph, const int8_t* spins, double* costs, double* barriers);

// Makes the best flip, uphill if need be, among the spins that have not flipped in the last few
// steps. Row r bars a spin for 1 to 2 tenures[r] steps, at random. The rows share `seconds`.
void tabu_search(const Context& context, const SpinGraph& graph, int8_t* spins,
                 std::span<const int32_t> tenures, double seconds, uint64_t seed);

}  // namespace boltz
