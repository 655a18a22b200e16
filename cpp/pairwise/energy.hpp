// The energies of a group of replicas, in double precision.
#pragma once

#include <span>
#include <vector>

#include "core/parallel.hpp"
#include "pairwise/graph.hpp"
#include "pairwise/masks.hpp"

namespace boltz {

using GroupEnergies = std::array<double, kGroupSize>;

// `edges` are those of the graph with this field.
GroupEnergies energies_of(std::span<const Edge> edges, std::span<const double> field,
                          std::span<const Mask> masks);

// Less the energy of a reference state, whose masks are empty or whole. Only the terms that differ
// from its own are summed, so a huge one that is always satisfied hides no small one.
GroupEnergies excess_energies_of(std::span<const Edge> edges, std::span<const double> field,
                                 std::span<const Mask> masks, std::span<const Mask> reference);

// The masks of a group whose replicas are all in one state.
std::vector<Mask> reference_masks(std::span<const int8_t> spins);

// Of `count` rows of -1 and +1, less that of a `reference` state unless it is empty.
void write_energies(const Context& context, const SpinGraph& graph, const int8_t* spins,
                    int64_t count, std::span<const int8_t> reference, double* energies);

}  // namespace boltz
