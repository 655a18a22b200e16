#include "rbm/visible.hpp"

namespace boltz {
namespace {

constexpr int kTile = kSlice;   // units whose weights are transposed into cache together
constexpr int kMaxStrips = 64;  // runs of tiles, each with a random stream of its own

// out[j][k] = weights[tile.begin + k][j]. Columns past the tile repeat its last unit.
void transpose_tile(DenseView weights, Range tile, DenseView out) {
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
void complete(const Block& block, Inputs in, float drift, const float* beta) {
  float* __restrict values = in.values;
  const int n = in.size();
  for (int k = 0; k < n; ++k) values[k] += block.bias[in.begin + k];
  if (block.drift) {
    for (int k = 0; k < n; ++k) values[k] += drift * block.drift_shares[in.begin + k];
  }
  if (beta) {
    for (int k = 0; k < n; ++k) values[k] = tempered(block, in.begin + k, values[k], *beta);
  }
  for (int k = n; k < padded(n); ++k) values[k] = kNever;
}

const float* beta_of(Condition condition, int r) {
  return condition.betas.empty() ? nullptr : &condition.betas[r];
}

void add_means_of(const auto& units, Inputs in, float* totals) {
  units.to_means(in);
  for (int k = 0; k < in.size(); ++k) totals[in.begin + k] += in.values[k];
}

}  // namespace

void StripRows::reset(int n_strips, int n_rows) {
  n_strips_ = n_strips;
  n_rows_ = n_rows;
  lists_.resize(size_t(n_strips) * n_rows);
}

void StripRows::join(const Context& context, const Block& block, States& out) {
  out.rows.resize(n_rows_);
  for_each_row(context, n_rows_, 60 * n_strips_, [&](int r, int) {
    out.rows[r].clear();
    for (int strip = 0; strip < n_strips_; ++strip) {
      Row& list = (*this)[{strip, r}];
      out.rows[r].insert(out.rows[r].end(), list.begin(), list.end());
      list.clear();
    }
  });
  out.finish(context, block);
}

void drift_inputs(const Context& context, const Block& block, const Hidden& hidden,
                  std::vector<float>& out) {
  out.assign(hidden.size(), 0);
  if (!block.drift) return;
  for_each_row(context, hidden.size(), block.width() / 4, [&](int r, int) {
    out[r] = block.drift->bias + dot(block.drift->weights, hidden.values[r], block.width());
  });
}

int VisibleConditional::n_strips() const {
  const bool grouped = std::visit([](const auto& units) { return units.kGrouped; }, block_.units);
  return grouped ? 1 : std::min(kMaxStrips, ceil_div(block_.size, kTile));
}

// Few hidden units are on, so a tile's inputs are a sum of a few rows of its transpose.
template <class Visit>
void VisibleConditional::by_tiles(Condition condition, Key key, Visit visit) {
  constexpr int kRows = 128;
  const int n = condition.hidden.size(), strips = n_strips();
  const int64_t n_tiles = ceil_div(block_.size, kTile);
  const auto task = [&](int t, int worker) {
    const int strip = t % strips, first = t / strips * kRows;
    Random random(key(t));
    const int n_rows = std::min(kRows, n - first);
    const auto units_on = [&](int r) { return std::span(condition.hidden.rows[first + r]); };
    auto& [transposed, inputs, product] = scratch_[worker];
    inputs.resize(n_rows, kTile);
    transposed.resize(block_.width(), kTile);
    for (int k = n_tiles * strip / strips; k < n_tiles * (strip + 1) / strips; ++k) {
      const Range tile{k * kTile, std::min(block_.size, (k + 1) * kTile)};
      if (block_.descent) {
        for (int i = tile.begin; i < tile.end; ++i) block_.descent->refresh(i);
      }
      transpose_tile(block_.weights, tile, transposed);
      std::fill(inputs[0], inputs[n_rows], 0.f);
      product.add(inputs, n_rows, units_on, transposed, block_.width(), padded(tile.size()));
      for (int r = first; r < first + n_rows; ++r) {
        const Inputs in{tile, inputs[r - first]};
        complete(block_, in, drift_[r], beta_of(condition, r));
        visit(Place{strip, r}, in, random);
      }
    }
  };
  // Tasks that share a tile must find nothing left to refresh.
  if (block_.descent && n > kRows) block_.descent->refresh_all(context_);
  const double work = block_.size * (n + 10.) * (2 + block_.width() / 40);
  parallel_for(context_, strips * ceil_div(n, kRows), work, task);
}

// A caller that restricts the groups has brought their weights up to date.
template <class Visit>
void VisibleConditional::by_groups(Condition condition, Key key, Visit visit) {
  if (block_.descent && !condition.groups) block_.descent->refresh_all(context_);
  const int width = block_.width();
  const double n_units = condition.groups ? 4 * condition.groups->mean_length() : block_.size;
  for_each_row(
      context_, condition.hidden.size(), n_units * (20 + width / 8), [&](int r, int worker) {
        Random random(key(r));
        const auto visit_group = [&](int unit) {
          const Range group = block_.site(unit);
          scratch_[worker].inputs.resize(1, padded(group.size()));
          float* values = scratch_[worker].inputs[0];
          for (int k = 0; k < group.size(); ++k) {
            values[k] = dot(block_.weights[group.begin + k], condition.hidden.values[r], width);
          }
          complete(block_, {group, values}, drift_[r], beta_of(condition, r));
          visit(Place{0, r}, Inputs{group, values}, random);
          return group.end;
        };
        int done = 0;
        if (!condition.groups) {
          while (done < block_.size) done = visit_group(done);
        } else {
          for (const Entry entry : condition.groups->rows[r]) {
            if (entry.index >= done) done = visit_group(entry.index);
          }
        }
      });
}

template <class Visit>
void VisibleConditional::for_each_run(Condition condition, Key key, Visit visit) {
  drift_inputs(context_, block_, condition.hidden, drift_);
  const auto run = [&]<class Type>(const Type& units) {
    const auto typed = [&](Place at, Inputs in, Random& random) { visit(units, at, in, random); };
    if constexpr (Type::kGrouped) {
      by_groups(condition, key, typed);
    } else {
      by_tiles(condition, key, typed);
    }
  };
  std::visit(run, block_.units);
}

void VisibleConditional::sample(Condition condition, Key key, States& out, DenseView means) {
  strips_.reset(n_strips(), condition.hidden.size());
  for_each_run(condition, key, [&](const auto& units, Place at, Inputs in, Random& random) {
    units.sample(in, random, strips_[at]);
    if (means.data) add_means_of(units, in, means[at.row]);
  });
  strips_.join(context_, block_, out);
}

void VisibleConditional::add_means(Condition condition, DenseView means) {
  for_each_run(condition, Key(0), [&](const auto& units, Place at, Inputs in, Random&) {
    add_means_of(units, in, means[at.row]);
  });
}

void VisibleConditional::add_log_normalizers(Condition condition, double* out) {
  const size_t n = condition.hidden.size();
  std::vector<double> parts(n_strips() * n);
  for_each_run(condition, Key(0), [&](const auto& units, Place at, Inputs in, Random&) {
    parts[at.strip * n + at.row] += units.log_normalizer(in);
  });
  for (size_t k = 0; k < parts.size(); ++k) out[k % n] += parts[k];
}

}  // namespace boltz
