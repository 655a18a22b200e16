#include "boltzmann/graph.hpp"

#include <cmath>
#include <stdexcept>

namespace boltz::boltzmann {
namespace {

// Far below kImpossible, and sums of such values stay finite.
constexpr float kLargestParameter = 1e20f;

// Calls visit(u, v, the coupling's place in the slabs), by squares that fit in cache.
void for_each_coupling(const Graph& graph, auto visit) {
  const Sites sites = graph.sites;
  for (int row_tile = 0; row_tile < sites.n_tiles(); ++row_tile) {
    const int begin = sites.first_unit(row_tile), end = begin + sites.size_of(row_tile);
    for (int tile = 0; tile < sites.n_tiles(); ++tile) {
      const int first = sites.first_unit(tile), size = sites.size_of(tile);
      for (int u = begin; u < end; ++u) {
        for (int k = 0; k < size; ++k) visit(u, first + k, graph.couplings[tile][u][k]);
      }
    }
  }
}

}  // namespace

UnitValues::UnitValues(Sites sites, const float* values, float padding) : UnitValues(sites) {
  for (int tile = 0; tile < sites.n_tiles(); ++tile) {
    std::fill_n((*this)[tile], sites.width(), padding);
    std::copy_n(values + sites.first_unit(tile), sites.size_of(tile), (*this)[tile]);
  }
}

Graph::Graph(Sites sites, const float* matrix, const float* unit_fields)
    : sites(sites), couplings(sites), fields(sites, unit_fields, UnitValues::kImpossible) {
  const int64_t n = sites.n_units();
  const int site_size = std::max(1, sites.n_states);
  bool is_finite = true, is_symmetric = true, is_hollow = true;
  for_each_coupling(*this, [&](int u, int v, float& coupling) {
    coupling = matrix[u * n + v];
    is_finite &= std::abs(coupling) < kLargestParameter;
    is_symmetric &= std::abs(coupling - matrix[v * n + u]) <= 1e-5f * (1 + std::abs(coupling));
  });
  for (int u = 0; u < n; ++u) {
    is_finite &= std::abs(unit_fields[u]) < kLargestParameter;
    for (int k = 0; k < site_size; ++k) is_hollow &= matrix[u * n + u - u % site_size + k] == 0;
  }
  if (!is_finite) throw std::invalid_argument("they must be finite, and below 1e20");
  if (!is_symmetric) throw std::invalid_argument("they must be symmetric");
  if (!is_hollow) throw std::invalid_argument("they must not couple a site to itself");
}

void Graph::write(float* matrix, float* unit_fields) const {
  const int64_t n = sites.n_units();
  for_each_coupling(*this, [&](int u, int v, float coupling) { matrix[u * n + v] = coupling; });
  for (int tile = 0; tile < sites.n_tiles(); ++tile)
    std::copy_n(fields[tile], sites.size_of(tile), unit_fields + sites.first_unit(tile));
}

Graph::Graph(const Context& context, const Graph& whole, const Active& reference)
    : sites(whole.sites), couplings(sites), fields(sites) {
  const int width = sites.width();
  parallel_for(context, sites.count, double(sites.n_units()) * sites.count * width / 2,
               [&](int tile, int) {
                 const DenseView from = whole.couplings[tile], to = couplings[tile];
                 std::copy_n(whole.fields[tile], width, fields[tile]);
                 for (int site = 0; site < sites.count; ++site) {
                   for (int j = 0; j < width; j += kLanes) {
                     const Floats common = load(from[reference[site]] + j);
                     add_to(fields[tile])(j, common);
                     for (int u = sites.first_unit(site); u < sites.first_unit(site + 1); ++u)
                       store(to[u] + j, load(from[u] + j) - common);
                   }
                 }
               });
}

double Graph::log_weight(const Active& active) const {
  double total = 0;
  for (size_t i = 0; i < active.size(); ++i) {
    const int tile = active[i] / sites.tile_size(), k = active[i] % sites.tile_size();
    const DenseView column = couplings[tile].at(0, k);
    double input = fields[tile][k];
    for (size_t j = 0; j < i; ++j) input += *column[active[j]];
    total += input;
  }
  return total;
}

double Graph::coupling_norm() const {
  double total = 0;
  for (int tile = 0; tile < sites.n_tiles(); ++tile) {
    const DenseView slab = couplings[tile];
    for (int u = 0; u < sites.n_units(); ++u) total += dot(slab[u], slab[u], sites.width());
  }
  return std::sqrt(total / 2);
}

void log_weights(const Context& context, const Graph& graph, const States& states, double* out) {
  const double work = 2 * states.size() * states.mean_active() * states.mean_active();
  parallel_for(context, states.size(), work,
               [&](int64_t r, int) { out[r] = graph.log_weight(states.rows[r]); });
}

void unit_inputs(const Context& context, const Graph& graph, const States& states, float* out) {
  const Sites sites = graph.sites;
  const std::vector<Block> blocks = blocks_of(states);
  parallel_for(context, sites.n_tiles(), states.size() * graph.work(states), [&](int tile, int) {
    Dense inputs;
    inputs.resize(Block::kMostStates, sites.width());
    int64_t r = 0;
    for (const Block& block : blocks) {
      graph.tile_inputs(tile, block, inputs);
      for (const int m : block.selected)
        std::copy_n(inputs[m], sites.size_of(tile),
                    out + r++ * sites.n_units() + sites.first_unit(tile));
    }
  });
}

}  // namespace boltz::boltzmann
