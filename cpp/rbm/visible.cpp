#include "rbm/visible.hpp"

namespace boltz {

template <class Visit>
void VisibleConditional::by_tiles(Condition condition, int n_shards, Key key, bool rounds,
                                  Visit visit) {
  constexpr int kRows = 256;
  const int n = condition.hidden.size(), n_runs = ceil_div(n, kRows);
  const auto task = [&](int t, int worker) {
    const int shard = t / n_runs, run = t % n_runs;
    Scratch& scratch = scratch_[worker];
    const Range own = part_of(n_tiles(), shard, n_shards);
    for (int k = own.begin; k < own.end; ++k) {
      Random random(key(k)(run));
      const Range tile{tiles_[k], tiles_[k + 1]};
      if (rounds) {
        scratch.rounded.start(tile.size(), block_.width(), quantum_);
        for (int i = tile.begin; i < tile.end; ++i)
          scratch.rounded.round(i - tile.begin, block_, i, i + 2);
        scratch.tile.read(block_, tile, scratch.rounded);
      } else {
        scratch.tile.read(block_, tile);
      }
      scratch.tile.for_each_row(condition, lists_, part_of(n, run, n_runs),
                                [&](int r, Inputs in) { visit(Place{shard, r}, in, random); });
    }
  };
  parallel_for(context_, n_shards * n_runs, block_.size * (n + 10.) * (2 + block_.width() / 40),
               task);
}

template <class Visit>
void VisibleConditional::by_groups(Condition condition, Key key, Visit visit) {
  const int width = block_.width();
  const double cycles = 4 * condition.groups->mean_length() * (20 + width / 8);
  for_each_row(context_, condition.hidden.size(), cycles, [&](int r, int worker) {
    Random random(key(r));
    const auto product = [&](int i) {
      return dot(block_.weights[i], condition.hidden.values[r], width);
    };
    Range group{0, 0};
    for (const Entry entry : condition.groups->rows[r]) {
      if (entry.index < group.end) continue;
      group = block_.site(entry.index);
      visit(Place{0, r}, condition.inputs(block_, group, r, product, scratch_[worker].inputs),
            random);
    }
  });
}

template <class Visit>
void VisibleConditional::for_each_run(Condition condition, int n_shards, Key key, Visit visit) {
  const auto run = [&]<class Type>(const Type& units) {
    const auto typed = [&](auto&&... arguments) { visit(units, arguments...); };
    if constexpr (Type::kGrouped) {
      if (condition.groups) return by_groups(condition, key, typed);
    }
    lists_.list(context_, condition.hidden);
    by_tiles(condition, n_shards, key, false, typed);
  };
  std::visit(run, block_.units);
}

// Rounded weights halve the work. Each is off by at most half a quantum, which bounds the error of
// an input, so the draws are still those of the stored weights.
void VisibleConditional::sample_screened(const auto& units, Condition condition, int n_shards,
                                         Key key) {
  if (!quantum_) quantum_ = quantum_for(largest_weight(context_, block_));
  lists_.list(context_, condition.hidden);
  by_tiles(condition, n_shards, key, true, [&](Place at, Inputs in, Random& random) {
    const auto exact = [&](int i) {
      return condition.input(
          block_, i, at.row,
          dot(block_.weights[i], condition.hidden.values[at.row], block_.width()));
    };
    units.sample_screened(in, condition.beta(at.row) * quantum_ / 2 * float(lists_.count(at.row)),
                          exact, random, rows_[at]);
  });
}

void VisibleConditional::sample(Condition condition, Key key, States& out) {
  const int n_shards = count_shards(context_, n_tiles());
  rows_.reset(n_shards, condition.hidden.size());
  const auto screened = [&]<class Type>(const Type& units) {
    if constexpr (Type::kScreenable) sample_screened(units, condition, n_shards, key);
    return Type::kScreenable;
  };
  // Rounding and transposing must be spread over enough rows and hidden units.
  const bool may_screen = !condition.groups && condition.hidden.is_binary &&
                          condition.hidden.size() >= 32 && block_.width() > 32;
  if (may_screen && std::visit(screened, block_.units)) return rows_.join(context_, block_, out);
  for_each_run(condition, n_shards, key,
               [&](const auto& units, Place at, Inputs in, Random& random) {
                 units.sample(in, random, rows_[at]);
               });
  rows_.join(context_, block_, out);
}

void VisibleConditional::add_means(Condition condition, DenseView means) {
  for_each_run(condition, count_shards(context_, n_tiles()), Key(0),
               [&](const auto& units, Place at, Inputs in, Random&) {
                 units.to_means(in);
                 for (int k = 0; k < in.size(); ++k) means[at.row][in.begin + k] += in.values[k];
               });
}

void VisibleConditional::add_log_normalizers(Condition condition, double* out) {
  const int n_shards = std::min(64, n_tiles());  // fixed, since they set the order of the sum
  const size_t n = condition.hidden.size();
  std::vector<double> parts(n_shards * n);
  for_each_run(condition, n_shards, Key(0), [&](const auto& units, Place at, Inputs in, Random&) {
    parts[at.shard * n + at.row] += units.log_normalizer(in);
  });
  for (size_t k = 0; k < parts.size(); ++k) out[k % n] += parts[k];
}

}  // namespace boltz
