#include "boltzmann/ascent.hpp"

#include <ranges>

#include "core/math.hpp"

namespace boltz::boltzmann {
namespace {

// The memory of the squares is long, or it would bias the pairs that few batches hold.
constexpr float kMeanMemory = 0.9f, kSquareMemory = 0.999f;

// Turns gradients into steps of about `rate` at most, in place. `first` is their packed position.
void adam(float* __restrict values, int n, GradientRecord record, int64_t first, int64_t number,
          float rate) {
  float* __restrict mean = record.mean + first;
  float* __restrict square = record.square + first;
  float* __restrict total = record.total + first;
  // Plain averages at first, which need no correction for their start at zero.
  const float mean_share = std::max(1 - kMeanMemory, 1.f / number);
  const float square_share = std::max(1 - kSquareMemory, 1.f / number);
  for (int k = 0; k < n; ++k) {
    const float gradient = values[k];
    total[k] += gradient;
    mean[k] += mean_share * (gradient - mean[k]);
    square[k] += square_share * (gradient * gradient - square[k]);
    values[k] = rate * mean[k] / (std::sqrt(square[k]) + 1e-7f);
  }
}

void softmax(float* inputs, int width) {
  Floats largest = load(inputs), total{};
  for (int j = kLanes; j < width; j += kLanes) largest = max(largest, load(inputs + j));
  const float shift = fold(largest, larger);
  for (int j = 0; j < width; j += kLanes) {
    const Floats weights = exp(load(inputs + j) - shift);
    store(inputs + j, weights);
    total += weights;
  }
  const float scale = 1 / sum(total);
  for (int j = 0; j < width; j += kLanes) store(inputs + j, scale * load(inputs + j));
}

// Turns a tile's inputs into its units' probabilities.
void predict(Sites sites, float* inputs) {
  if (!sites.are_binary()) return softmax(inputs, sites.width());
  for (int j = 0; j < sites.width(); j += kLanes) store(inputs + j, sigmoid(load(inputs + j)));
}

}  // namespace

Ascent::Ascent(Graph& graph, const float* centre, GradientRecord record)
    : graph_(graph),
      record_(record),
      centre_(centre, centre + graph.sites.n_units()),
      tile_centre_(graph.sites, centre, 0),
      centred_fields_(graph.sites, centre, 0),
      pair_sums_(graph.sites) {
  signal_sums_.resize(sites().n_tiles(), sites().width());
  field_gradient_.resize(sites().n_tiles(), sites().width());
  for (int tile = 0; tile < sites().n_tiles(); ++tile)
    add_centre_inputs(tile, 1, graph.fields[tile], centred_fields_[tile]);
}

void Ascent::add(const Context& context, const States& states, SignalShares shares) {
  const Sites sites = this->sites();
  const int width = sites.width();
  const float observed = shares.observed / states.size();
  const float predicted = shares.predicted / states.size();
  const std::vector<Block> blocks = blocks_of(states);
  const std::vector<uint32_t> bits = tile_bits(sites, states.rows);
  const double work = 2 * states.size() * graph_.work(states);
  parallel_for(context, sites.n_tiles(), work, [&](int tile, int) {
    Dense signals;
    signals.resize(Block::kMostStates + 1, width);
    float* total = signals[Block::kMostStates];
    int64_t first = 0;
    for (const Block& block : blocks) {
      const int n = int(block.selected.size());
      if (predicted) {
        graph_.tile_inputs(tile, block, signals);
        for (int r = 0; r < n; ++r) predict(sites, signals[r]);
      }
      for (int j = 0; j < width; j += kLanes) {
        const Floats shift = (predicted - observed) * load(tile_centre_[tile] + j);
        const Ints lanes = lane_numbers() + j;
        Floats sum{};
        for (int r = 0; r < n; ++r) {
          const Ints is_on = sites.are_binary()
                                 ? (bits[tile * states.size() + first + r] >> Words(lanes) & 1) != 0
                                 : lanes == states.rows[first + r][tile] - sites.first_unit(tile);
          const Floats signal =
              (is_on ? shift + observed : shift) - predicted * load(signals[r] + j);
          store(signals[r] + j, signal);
          sum += signal;
        }
        add_to(total)(j, sum);
      }
      first += n;
      block.scatter(signals, pair_sums_[tile]);
    }
    for (int k = 0; k < width; ++k) {
      signal_sums_[tile][k] += total[k];
      field_gradient_[tile][k] += total[k];
    }
  });
}

void Ascent::add(const float* pairs, const float* fields) {
  const int64_t n = sites().n_units();
  for (int tile = 0; tile < sites().n_tiles(); ++tile) {
    const int first = sites().first_unit(tile), size = sites().size_of(tile);
    for (int k = 0; k < size; ++k) field_gradient_[tile][k] += fields[first + k];
    for (int u = 0; pairs && u < n; ++u) {
      for (int k = 0; k < size; ++k) pair_sums_[tile][u][k] += pairs[u * n + first + k];
    }
  }
}

void Ascent::step(const Context& context, StepSizes sizes) {
  const Sites sites = this->sites();
  const int n = sites.n_tiles(), size = sites.tile_size(), width = sites.width();
  const double work = double(packed_size(sites));
  parallel_for(context, n, 6 * work, [&](int task, int) {
    std::vector<float> square(size * size);
    const int i = task % 2 ? task / 2 : n - 1 - task / 2;  // long and short tasks alternate
    for (int j = 0; j < i + sites.are_binary(); ++j) step_couplings(i, j, sizes, square.data());
  });
  parallel_for(context, n, work, [&](int tile, int) {
    const int64_t first = packed_size(sites) - sites.n_units() + sites.first_unit(tile);
    float* steps = field_gradient_[tile];
    adam(steps, sites.size_of(tile), record_, first, sizes.number, sizes.field_rate);
    for (int k = 0; k < sites.size_of(tile); ++k) centred_fields_[tile][k] += steps[k];
    add_centre_inputs(tile, -1, centred_fields_[tile], graph_.fields[tile]);
    std::fill_n(steps, width, 0);
    std::fill_n(signal_sums_[tile], width, 0);
    std::fill_n(pair_sums_[tile].data, int64_t(sites.n_units()) * width, 0);
  });
}

// Unit a of tile i is u, and unit b of tile j is v. Only pairs with v < u count.
void Ascent::step_couplings(int i, int j, StepSizes sizes, float* square) {
  const int size = sites().tile_size(), n_rows = sites().size_of(i);
  const int first_u = sites().first_unit(i), first_v = sites().first_unit(j);
  const DenseView sums = pair_sums_[j].at(first_u, 0), swapped = pair_sums_[i].at(first_v, 0);
  const DenseView couplings = graph_.couplings[j].at(first_u, 0);
  const DenseView mirror = graph_.couplings[i].at(first_v, 0);
  const float *centre_v = tile_centre_[j], *signal_v = signal_sums_[j];
  if (i == j) std::fill_n(square, size * size, 0);
  for (int a = 0; a < n_rows; ++a) {
    const float centre_u = tile_centre_[i][a], signal_u = signal_sums_[i][a];
    float* __restrict gradient = square + a * size;
    for (int b = 0, n = i == j ? a : size; b < n; ++b) {
      const float shift = centre_u * signal_v[b] + centre_v[b] * signal_u;
      gradient[b] = (sums[a][b] + swapped[b][a] - shift) / 2 - sizes.decay * couplings[a][b];
    }
  }
  const int64_t first = (int64_t(i) * (i + 1) / 2 + j) * size * size;
  adam(square, n_rows * size, record_, first, sizes.number, sizes.rate);
  for (int a = 0; a < n_rows; ++a) {
    for (int b = 0, n = i == j ? a : size; b < n; ++b)
      mirror[b][a] = couplings[a][b] += square[a * size + b];
  }
}

// out = start + sign * the tile's input from units that all stand at their centre.
void Ascent::add_centre_inputs(int tile, float sign, const float* start, float* out) const {
  const auto term = [&, slab = graph_.couplings[tile]](int unit, int first) {
    return [centre = centre_[unit], row = slab[unit] + first * kLanes](int k) {
      return centre * load(row + k * kLanes);
    };
  };
  sum_entries(std::views::iota(0, sites().n_units()), sites().width() / kLanes, from_zero, term,
              [&](int v, Floats total) {
                store(out + v * kLanes, load(start + v * kLanes) + sign * total);
              });
}

}  // namespace boltz::boltzmann
