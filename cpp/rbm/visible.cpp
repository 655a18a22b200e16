#include "rbm/visible.hpp"

namespace boltz {
namespace {

constexpr int kTile = kSlice;   // units whose weights are transposed into cache together
constexpr int kMaxStrips = 64;  // runs of tiles, each with a random stream of its own

// out[j][k] = weights[tile.begin + k][j]. Columns past the tile repeat its last unit.
void transpose_tile(Block weights, Range tile, Block out) {
  for (int k = 0; k < tile.size(); k += kLanes) {
    const float* rows[kLanes];
    for (int m = 0; m < kLanes; ++m) rows[m] = weights[std::min(tile.begin + k + m, tile.end - 1)];
    for (int j = 0; j < weights.stride; j += kLanes) {
      Floats square[kLanes];
      for (int m = 0; m < kLanes; ++m) square[m] = load(rows[m] + j);
      transpose(square);
      for (int m = 0; m < kLanes; ++m) store(out[j + m] + k, square[m]);
    }
  }
}

// Turns h'W into the whole input: adds the bias and the drift, tempers, and pads.
void complete(const Layer& layer, Inputs in, float drift, const float* beta) {
  float* __restrict values = in.values;
  const int n = in.size();
  for (int k = 0; k < n; ++k) values[k] += layer.bias[in.begin + k];
  if (layer.drift) {
    for (int k = 0; k < n; ++k) values[k] += drift * layer.drift->share[in.begin + k];
  }
  if (beta) {
    for (int k = 0; k < n; ++k) values[k] = tempered(layer, in.begin + k, values[k], *beta);
  }
  for (int k = n; k < padded(n); ++k) values[k] = kNever;
}

const float* beta_of(Given given, int r) { return given.betas.empty() ? nullptr : &given.betas[r]; }

void add_means_of(const auto& units, Inputs in, float* totals) {
  units.to_means(in);
  for (int k = 0; k < in.size(); ++k) totals[in.begin + k] += in.values[k];
}

}  // namespace

void Pieces::reset(int n_strips, int n_rows) {
  n_strips_ = n_strips;
  n_rows_ = n_rows;
  pieces_.resize(size_t(n_strips) * n_rows);
}

void Pieces::join(const Context& context, const Layer& layer, Batch& out) {
  out.rows.resize(n_rows_);
  for_each_row(context, n_rows_, 60 * n_strips_, [&](int r, int) {
    out.rows[r].clear();
    for (int strip = 0; strip < n_strips_; ++strip) {
      Row& piece = (*this)[{strip, r}];
      out.rows[r].insert(out.rows[r].end(), piece.begin(), piece.end());
      piece.clear();
    }
  });
  out.finish(context, layer);
}

void drift_inputs(const Context& context, const Layer& layer, const Hidden& hidden,
                  std::vector<float>& out) {
  out.assign(hidden.size(), 0);
  if (!layer.drift) return;
  for_each_row(context, hidden.size(), layer.width() / 4, [&](int r, int) {
    out[r] = layer.drift->bias + dot(layer.drift->weights, hidden.values[r], layer.width());
  });
}

int VisibleConditional::n_strips() const {
  const bool grouped = std::visit([](const auto& units) { return units.kGrouped; }, layer_.units);
  return grouped ? 1 : std::min(kMaxStrips, ceil_div(layer_.size, kTile));
}

// Few hidden units are on, so a tile's inputs are a sum of a few rows of its transpose.
template <class Visit>
void VisibleConditional::by_tiles(Given given, Key key, Visit visit) {
  constexpr int kRows = 128;
  const int n = given.hidden.size(), strips = n_strips();
  const int64_t n_tiles = ceil_div(layer_.size, kTile);
  const auto task = [&](int t, int worker) {
    const int strip = t % strips, first = t / strips * kRows;
    Random random(key(t));
    const int n_rows = std::min(kRows, n - first);
    const auto units_on = [&](int r) { return std::span(given.hidden.rows[first + r]); };
    auto& [transposed, inputs, product] = scratch_[worker];
    inputs.resize(n_rows, kTile);
    transposed.resize(layer_.width(), kTile);
    for (int k = n_tiles * strip / strips; k < n_tiles * (strip + 1) / strips; ++k) {
      const Range tile{k * kTile, std::min(layer_.size, (k + 1) * kTile)};
      if (layer_.descent) {
        for (int i = tile.begin; i < tile.end; ++i) layer_.descent->refresh(i);
      }
      transpose_tile(layer_.weights, tile, transposed);
      std::fill(inputs[0], inputs[n_rows], 0.f);
      product.add(inputs, n_rows, units_on, transposed, layer_.width(), padded(tile.size()));
      for (int r = first; r < first + n_rows; ++r) {
        const Inputs in{tile, inputs[r - first]};
        complete(layer_, in, drift_[r], beta_of(given, r));
        visit(Place{strip, r}, in, random);
      }
    }
  };
  // Tasks that share a tile must find nothing left to refresh.
  if (layer_.descent && n > kRows) layer_.descent->refresh_all(context_);
  const double work = layer_.size * (n + 10.) * (2 + layer_.width() / 40);
  parallel_for(context_, strips * ceil_div(n, kRows), work, task);
}

// Whoever restricts the groups has refreshed them.
template <class Visit>
void VisibleConditional::by_groups(Given given, Key key, Visit visit) {
  if (layer_.descent && !given.groups) layer_.descent->refresh_all(context_);
  const int width = layer_.width();
  const double n_units = given.groups ? 4 * given.groups->mean_length() : layer_.size;
  for_each_row(context_, given.hidden.size(), n_units * (20 + width / 8), [&](int r, int worker) {
    Random random(key(r));
    const auto visit_group = [&](int unit) {
      const Range group = layer_.site(unit);
      scratch_[worker].inputs.resize(1, padded(group.size()));
      float* values = scratch_[worker].inputs[0];
      for (int k = 0; k < group.size(); ++k) {
        values[k] = dot(layer_.weights[group.begin + k], given.hidden.values[r], width);
      }
      complete(layer_, {group, values}, drift_[r], beta_of(given, r));
      visit(Place{0, r}, Inputs{group, values}, random);
      return group.end;
    };
    int done = 0;
    if (!given.groups) {
      while (done < layer_.size) done = visit_group(done);
    } else {
      for (const Entry entry : given.groups->rows[r]) {
        if (entry.index >= done) done = visit_group(entry.index);
      }
    }
  });
}

template <class Visit>
void VisibleConditional::for_each_run(Given given, Key key, Visit visit) {
  drift_inputs(context_, layer_, given.hidden, drift_);
  const auto run = [&]<class Type>(const Type& units) {
    const auto typed = [&](Place at, Inputs in, Random& random) { visit(units, at, in, random); };
    if constexpr (Type::kGrouped) {
      by_groups(given, key, typed);
    } else {
      by_tiles(given, key, typed);
    }
  };
  std::visit(run, layer_.units);
}

void VisibleConditional::sample(Given given, Key key, Batch& out, Block means) {
  pieces_.reset(n_strips(), given.hidden.size());
  for_each_run(given, key, [&](const auto& units, Place at, Inputs in, Random& random) {
    units.sample(in, random, pieces_[at]);
    if (means.data) add_means_of(units, in, means[at.row]);
  });
  pieces_.join(context_, layer_, out);
}

void VisibleConditional::add_means(Given given, Block means) {
  for_each_run(given, Key(0), [&](const auto& units, Place at, Inputs in, Random&) {
    add_means_of(units, in, means[at.row]);
  });
}

void VisibleConditional::log_normalizers(Given given, double* out) {
  const size_t n = given.hidden.size();
  std::vector<double> parts(n_strips() * n);
  for_each_run(given, Key(0), [&](const auto& units, Place at, Inputs in, Random&) {
    parts[at.strip * n + at.row] += units.log_normalizer(in);
  });
  std::fill_n(out, n, 0.0);
  for (size_t k = 0; k < parts.size(); ++k) out[k % n] += parts[k];
}

}  // namespace boltz
