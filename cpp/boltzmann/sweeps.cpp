#include "boltzmann/sweeps.hpp"

#include <optional>

namespace boltz::boltzmann {
namespace {

constexpr int64_t kSweepsForReference = 4000;  // of all the chains together
constexpr double kCyclesBetweenPolls = 1e8;

// Sweeps a block of chains, tile by tile. Each chain has random streams of its own, so the blocks
// may be cut to suit the threads.
class Sweeper {
 public:
  // `reference` has a unit for each Potts site, whose row in the graph is zero, or else -1.
  // `excess` follows each chain's log weight in the model, less that in the base. It may be null.
  Sweeper(const Graph& graph, const Active& reference, const UnitValues& base, FreeSites free,
          std::span<Active> chains, int64_t first_chain, double* excess)
      : graph_(graph),
        sites_(graph.sites),
        reference_(reference),
        base_(base),
        free_(free),
        chains_(chains),
        first_chain_(first_chain),
        excess_(excess),
        block_(graph.sites, chains),
        bits_(tile_bits(graph.sites, chains)) {
    inputs_.resize(chains.size() + kLanes, sites_.width());
  }

  void sweep(float beta, Key key) {
    beta_ = beta;
    sites_.are_binary() ? sweep_binary(streams<Random>(key)) : sweep_potts(streams<Key>(key));
  }

 private:
  template <class Stream>
  std::vector<Stream> streams(Key key) const {
    std::vector<Stream> all;
    all.reserve(chains_.size());
    for (size_t c = 0; c < chains_.size(); ++c) all.emplace_back(key(first_chain_ + c));
    return all;
  }

  // Selects the chains that are free in the tile, and computes their inputs.
  void begin_tile(int tile) {
    if (free_.marks) {
      block_.selected.clear();
      for (int c = 0; c < int(chains_.size()); ++c) {
        if (free_sites(c, tile)) block_.selected.push_back(c);
      }
    }
    graph_.tile_inputs(tile, block_, inputs_);
  }

  // A bit for each site of the tile.
  uint32_t free_sites(int c, int tile) const {
    if (!sites_.are_binary()) return free_.has(first_chain_ + c, tile);
    const int first = sites_.first_unit(tile), size = sites_.size_of(tile);
    if (!free_.marks) return ~0u >> (32 - size);
    uint32_t bits = 0;
    for (int k = 0; k < size; ++k) bits |= uint32_t(free_.has(first_chain_ + c, first + k)) << k;
    return bits;
  }

  // A site's unit leaves the front of its chain's list, and the new one joins the back.
  void sweep_potts(const std::vector<Key>& keys) {
    const int n = int(chains_.size());
    std::vector<Floats> scratch(sites_.width());
    std::vector<float> uniforms(n + kLanes);
    for (int c = 0; c < n; ++c) {
      block_.clear(c);
      for (int site = 0; site < sites_.count; ++site) push(c, site, chains_[c][site]);
    }
    for (int site = 0; site < sites_.count; ++site) {
      begin_tile(site);
      const std::span<const int> moving = block_.selected;
      const int first = sites_.first_unit(site), n_moving = int(moving.size());
      for (int c = 0; c < n; ++c) block_.pop_if(chains_[c][site] != reference_[site], c);
      for (int m = 0; m < n_moving; ++m) uniforms[m] = float(keys[moving[m]].uniform(site));
      for (int m = 0; m < n_moving; m += kLanes) {
        const Ints states = draw_states(site, inputs_.at(m, 0), load(&uniforms[m]), scratch.data());
        for (int k = 0; k < std::min(kLanes, n_moving - m); ++k) {
          int32_t& unit = chains_[moving[m + k]][site];
          const auto gain = [&](int state) { return inputs_[m + k][state] - base_[site][state]; };
          if (excess_) excess_[moving[m + k]] += gain(states[k]) - gain(unit - first);
          unit = first + states[k];
        }
      }
      for (int c = 0; c < n; ++c) push(c, site, chains_[c][site]);
    }
  }

  void push(int c, int site, int unit) { block_.push_if(unit != reference_[site], c, unit); }

  // For the chain in each lane, the first state at which the running sum of the weights reaches a
  // uniform share of their total.
  Ints draw_states(int site, DenseView inputs, Floats uniforms, Floats* by_state) const {
    for (int j = 0; j < inputs.stride; j += kLanes) {
      const Floats offset = (1 - beta_) * load(base_[site] + j);
      Floats square[kLanes];
#pragma GCC unroll 16
      for (int k = 0; k < kLanes; ++k) square[k] = beta_ * load(inputs[k] + j) + offset;
      transpose(square);
#pragma GCC unroll 16
      for (int k = 0; k < kLanes; ++k) by_state[j + k] = square[k];
    }
    const std::span terms(by_state, sites_.n_states);
    Floats largest = terms[0], total{};
    for (const Floats input : terms) largest = max(largest, input);
    for (Floats& term : terms) term = total += exp(term - largest);
    const Floats target = uniforms * total;
    Ints states{};
    for (const Floats running : terms) states -= running < target;
    return states;
  }

  void sweep_binary(std::vector<Random> streams) {
    for (int tile = 0; tile < sites_.n_tiles(); ++tile) {
      begin_tile(tile);
      for (size_t m = 0; m < block_.selected.size(); ++m) {
        const int c = block_.selected[m];
        draw_units(tile, c, inputs_[m], streams[c]);
      }
    }
  }

  // A unit is on if its input is above a logistic threshold. Inputs change only at a flip, so all
  // the units up to the next flip are settled at once.
  void draw_units(int tile, int c, float* inputs, Random& random) {
    constexpr int kSize = Sites::kBinaryTile;
    float thresholds[kSize];
    for (int j = 0; j < kSize; j += kLanes) {
      const Floats u = random.uniform(), logistic = log(u / max(1.f - u, broadcast(0x1p-26f)));
      store(thresholds + j, logistic - (1 - beta_) * load(base_[tile] + j));
    }
    const int first = sites_.first_unit(tile);
    uint32_t& on = bits_[tile * chains_.size() + c];
    const uint32_t before = on;
    uint32_t units_left = free_sites(c, tile);
    while (true) {
      uint32_t above = 0;
      for (int j = 0; j < kSize; j += kLanes)
        above |= bit_mask(beta_ * load(inputs + j) > load(thresholds + j)) << j;
      const uint32_t flips = (above ^ on) & units_left;
      if (!flips) break;
      const int k = std::countr_zero(flips);
      const float sign = on >> k & 1 ? -1 : 1, *row = graph_.couplings[tile][first + k];
      if (excess_) excess_[c] += sign * (inputs[k] - base_[tile][k]);
      for (int j = 0; j < kSize; j += kLanes) add_to(inputs)(j, sign * load(row + j));
      on ^= 1u << k;
      units_left &= ~1u << k;
    }
    if (on == before) return;
    Active& active = chains_[c];
    const auto place = std::ranges::lower_bound(active, first);
    const int growth = std::popcount(on) - std::popcount(before);
    auto next = growth > 0 ? active.insert(place, growth, 0) : active.erase(place, place - growth);
    for_each_bit(on, [&](int k) { *next++ = first + k; });
    block_.assign(c, active);
  }

  const Graph& graph_;
  const Sites sites_;
  const Active& reference_;
  const UnitValues& base_;
  FreeSites free_;
  std::span<Active> chains_;
  int64_t first_chain_;
  double* excess_;
  Block block_;
  std::vector<uint32_t> bits_;
  Dense inputs_;  // of the selected chains
  float beta_ = 1;
};

}  // namespace

void sweep(const Context& context, const Graph& graph, Path path, FreeSites free, Key key,
           States& chains, double* log_ratios) {
  const UnitValues base(graph.sites, path.base_fields, UnitValues::kImpossible);
  const int64_t n = chains.size(), n_sweeps = path.betas.size();
  std::vector<double> excess(log_ratios ? n : 0);
  if (log_ratios) {
    std::fill_n(log_ratios, n, 0);
    log_weights(context, graph, chains, excess.data());
    for (int64_t c = 0; c < n; ++c) {
      for (const int unit : chains.rows[c]) excess[c] -= path.base_fields[unit];
    }
  }
  // Half of a protein's sites have their commonest state, so a long call pays for a copy of the
  // model in which those cost nothing.
  Active reference(graph.sites.count, -1);
  std::optional<Graph> relative;
  if (!graph.sites.are_binary() && !free.marks && n * n_sweeps >= kSweepsForReference) {
    for (int site = 0; site < graph.sites.count; ++site) {
      const float* fields = path.base_fields + graph.sites.first_unit(site);
      reference[site] =
          int(std::max_element(fields, fields + graph.sites.n_states) - path.base_fields);
    }
    relative.emplace(context, graph, reference);
  }
  const auto advance = [&](int64_t begin, int64_t end, int64_t first, int64_t last) {
    Sweeper sweeper(relative ? *relative : graph, reference, base, free,
                    std::span(chains.rows).subspan(begin, end - begin), begin,
                    log_ratios ? excess.data() + begin : nullptr);
    for (int64_t t = first; t < last; ++t) {
      sweeper.sweep(float(path.betas[t]), key(t));
      for (int64_t c = begin; log_ratios && t + 1 < n_sweeps && c < end; ++c)
        log_ratios[c] += (path.betas[t + 1] - path.betas[t]) * excess[c];
    }
  };
  // In each wave, every thread takes one block through all the sweeps.
  const int64_t n_waves = ceil_div(n, context.n_threads * Block::kMostStates);
  const auto block_start = [&](int64_t block) { return block * n / (n_waves * context.n_threads); };
  const double work = graph.work(chains) * n / std::max<int64_t>(1, n_waves);
  const int64_t run = 1 + int64_t(std::min(20.0, kCyclesBetweenPolls / work));
  for (int64_t wave = 0; wave < n_waves; ++wave) {
    for (int64_t first = 0; first < n_sweeps; first += run) {
      context.poll((wave + double(first) / n_sweeps) / n_waves);
      const int64_t last = std::min(n_sweeps, first + run);
      parallel_for(context, context.n_threads, work * (last - first), [&](int64_t task, int) {
        const int64_t block = wave * context.n_threads + task;
        advance(block_start(block), block_start(block + 1), first, last);
      });
    }
  }
}

}  // namespace boltz::boltzmann
