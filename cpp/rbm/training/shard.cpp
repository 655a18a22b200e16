// What a thread does with one shard during a pass.
#include "rbm/training/pass.hpp"

namespace boltz {

void Pass::visit(const Shard& shard, Worker& worker) {
  if (!std::exchange(worker.has_started, true)) worker.inputs.reset(n_rows_, net_.width());
  const Visit& visit = visits_[shard.block];
  worker.index.reset(shard.units);
  learner_.for_each_sparse_phase(shard.block, [&](std::span<const Row> rows, int first) {
    worker.index.add(kStep, rows, first);
  });
  const auto typed = [&]<class Type>(const Type& units) {
    if (visit.by_tiles) return visit_tiles(units, shard, worker);
    if constexpr (Type::kGrouped) {
      if (visit.sweep == Sweep::kGroups) return visit_groups(units, shard, worker);
    }
    visit_units(shard, worker);
  };
  std::visit(typed, net_.blocks[shard.block].units);
}

void Pass::visit_tiles(const auto& units, const Shard& shard, Worker& worker) {
  const int b = shard.block;
  const Block& block = net_.blocks[b];
  Visit& visit = visits_[b];
  const bool sweeps = visit.sweep != Sweep::kNone;
  const bool rounds = !units.kDense && (sweeps || !visit.added.empty());
  auto columns = worker.index.sort();
  for (int t = shard.pieces.begin; t < shard.pieces.end; ++t) {
    const Range tile{visit.tiles[t], visit.tiles[t + 1]};
    if (learner_.needs_tiles(b)) learner_.step_dense(b, tile, worker.learning);
    if (rounds) worker.rounded.start(tile.size(), block.width(), quantum_);
    for (int i = tile.begin; i < tile.end; ++i) {
      learner_.refresh(b, i);
      if (!columns.empty() && columns[0].unit == i) {
        learner_.step_unit(b, i, worker.index.entries(columns[0], kStep));
        columns = columns.subspan(1);
      }
      if (rounds) worker.rounded.round(i - tile.begin, block, i, i + 2);
    }
    for (const auto& [states, first] : visit.added) {
      worker.lists.clear();
      worker.cursors.for_each_row(states.rows, first, tile, [&](int, std::span<const Entry> rest) {
        size_t n = 0;
        while (n < rest.size() && rest[n].index < tile.end) ++n;
        worker.lists.push_back(rest.first(n));
        return n;
      });
      worker.inputs.add(first, worker.lists, states.values == Values::kBinary, worker.rounded,
                        tile.begin);
    }
    if (!sweeps) continue;

    Random random(key_(b)(t));
    rounds ? worker.tile.read(block, tile, worker.rounded) : worker.tile.read(block, tile);
    worker.lists.resize(chains_->size());
    worker.tile.for_each_row(*visit.condition, lists_, {0, chains_->size()},
                             [&](int chain, Inputs in) {
                               Row& row = visit.samples[{shard.number, chain}];
                               const size_t n_before = row.size();
                               units.sample(in, random, row);
                               worker.lists[chain] = std::span(row).subspan(n_before);
                             });
    if (rounds) worker.inputs.add(0, worker.lists, true, worker.rounded, tile.begin);
  }
}

// Only the units that have entries. A few of them keep their rounded weights until the thinned
// sweep has decided where they are on.
void Pass::visit_units(const Shard& shard, Worker& worker) {
  constexpr int kSlots = 12;
  const int b = shard.block;
  const Block& block = net_.blocks[b];
  Visit& visit = visits_[b];
  Index& index = worker.index;
  RoundedRows& rounded = worker.rounded;
  ThinnedSweep& thinned = worker.thinned;
  const bool sweeps = visit.sweep == Sweep::kThinned;
  if (sweeps)
    thinned.start(*visit.looks, shard.pieces, chains_->visible.blocks[b], key_(b), index, kLook);
  for (const auto& [states, first] : visit.added) index.add(kAdd, states.rows, first);
  for (const auto& [states, first] : visit.read) {
    for (int r = 0; r < states.size() && learner_.is_lazy(); ++r) {
      for (const Entry entry : within(states.rows[r], shard.units))
        learner_.refresh(b, entry.index);
    }
  }

  const auto columns = index.sort();
  rounded.start(kSlots, block.width(), quantum_);
  int slot = 0;
  const auto decide = [&] {
    thinned.decide(
        [&](int own_slot, int chain) { worker.inputs.add(chain, rounded, own_slot, 1); });
    slot = 0;
  };
  for (size_t k = 0; k < columns.size(); ++k) {
    const Index::Column& column = columns[k];
    const int i = column.unit, ahead = columns[std::min(k + 2, columns.size() - 1)].unit;
    learner_.prefetch_state(b, ahead);
    if (sweeps) visit.looks->prefetch(ahead);
    learner_.step_unit(b, i, index.entries(column, kStep));
    if (column.starts[kLook] == column.starts[kKinds]) {
      prefetch(block.weights[ahead], block.width());
      continue;
    }
    learner_.refresh(b, i);
    rounded.round(slot, block, i, ahead);
    for (const auto [r, value] : index.entries(column, kAdd))
      worker.inputs.add(r, rounded, slot, value);
    if (!sweeps) continue;
    const auto terms =
        [this, quantum = quantum_, w = rounded.rows()[slot], peak = rounded.peak(slot)](int chain)
            __attribute__((always_inline)) { return quantum * bits_.terms(chain, w, peak); };
    thinned.weigh(block, i, *visit.condition, index.entries(column, kLook), slot, terms);
    if (++slot == kSlots || thinned.is_due()) decide();
  }
  if (!sweeps) return;
  decide();
  thinned.finish(visit.samples, shard.number);
}

// Only the groups that some chain has. Such chains start from rows, so an earlier pass has made the
// update and the rows' input.
void Pass::visit_groups(const auto& units, const Shard& shard, Worker& worker) {
  const int b = shard.block;
  const Block& block = net_.blocks[b];
  Visit& visit = visits_[b];
  RoundedRows& rounded = worker.rounded;
  worker.index.add(kLook, visit.condition->groups->rows, 0);
  Range group{0, 0};
  Random random(key_);
  for (const Index::Column& column : worker.index.sort()) {
    if (column.unit >= group.end) {
      group = units.site(column.unit);
      random = Random(key_(b)(group.begin));
      rounded.start(group.size(), block.width(), quantum_);
      for (int i = group.begin; i < group.end; ++i) {
        learner_.refresh(b, i);
        rounded.round(i - group.begin, block, i, i + group.size());
      }
    }
    for (const Entry entry : worker.index.entries(column, kLook)) {
      const int chain = entry.index;
      const auto product = [&](int i) {
        return quantum_ * sum(bits_.terms(chain, rounded.rows()[i - group.begin],
                                          rounded.peak(i - group.begin)));
      };
      Row& row = visit.samples[{shard.number, chain}];
      units.sample(visit.condition->inputs(block, group, chain, product, worker.group), random,
                   row);
      worker.inputs.add(chain, rounded, row.back().index - group.begin, 1);
    }
  }
}

}  // namespace boltz
