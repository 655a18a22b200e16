// Plans a pass, and puts its results together. shard.cpp has the visits themselves.
#include "rbm/training/pass.hpp"

#include <chrono>

namespace boltz {
namespace {

bool covers(const Target& target, const Network& net, int b) {
  return b < net.n_feature_blocks() || target.with_labels;
}

bool is_rounded(const Target& target, int b) {
  return !target.is_exact && target.batch.blocks[b].values != Values::kAny;
}

}  // namespace

Pass::Pass(const Context& context, const Network& net, Learner& learner, const Hazards& hazards)
    : context_(context),
      net_(net),
      learner_(learner),
      visits_(net.blocks.size()),
      workers_(context) {
  for (size_t b = 0; b < net.blocks.size(); ++b) {
    const Block& block = net.blocks[b];
    visits_[b].tiles = cut_tiles(block);
    if (b < hazards.size() && !hazards[b].empty()) visits_[b].looks.emplace(context, hazards[b]);
    if (!block.is_dense())
      largest_weight_ = std::max(largest_weight_, largest_weight(context, block));
  }
}

void Pass::run(std::span<const Target> targets, Chains* chains, Key key) {
  chains_ = chains;
  key_ = key;
  quantum_ = next_quantum();
  n_rows_ = chains ? chains->size() : 0;
  for (const Target& target : targets) n_rows_ += target.is_exact ? 0 : target.batch.size();

  double work = 0;
  shards_.clear();
  for (size_t b = 0; b < visits_.size(); ++b) work += plan(b, targets);
  const auto reads_bits = [](const Visit& x) {
    return x.sweep == Sweep::kThinned || x.sweep == Sweep::kGroups;
  };
  if (std::ranges::any_of(visits_, reads_bits)) bits_.pack(context_, chains->hidden);
  if (std::ranges::count(visits_, Sweep::kGibbs, &Visit::sweep))
    lists_.list(context_, chains->hidden);

  parallel_for(context_, shards_.size(), work, [&](int k, int worker) {
    const auto start = std::chrono::steady_clock::now();
    visit(shards_[k], workers_[worker]);
    shards_[k].balance.record(
        shards_[k].number,
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  });
  learner_.end_step();

  std::vector<Target> all;
  if (chains) {
    for (size_t b = 0; b < visits_.size(); ++b)
      visits_[b].samples.join(context_, net_.blocks[b], chains->visible.blocks[b]);
    all.push_back({chains->visible, chains->input, true});
  }
  for (const Target& target : targets) all.push_back(target);
  finish_inputs(all);
}

double Pass::plan(int b, std::span<const Target> targets) {
  const Block& block = net_.blocks[b];
  Visit& visit = visits_[b];
  const int n_chains = chains_ ? chains_->size() : 0;
  visit.added.clear();
  visit.read.clear();
  double n_added = 0;
  for (int first = n_chains; const Target& target : targets) {
    if (covers(target, net_, b)) {
      (is_rounded(target, b) ? visit.added : visit.read).push_back({target.batch.blocks[b], first});
      n_added += is_rounded(target, b) * target.batch.blocks[b].n_entries;
    }
    first += target.is_exact ? 0 : target.batch.size();
  }

  visit.sweep = Sweep::kNone;
  double n_looks = 0;
  if (chains_) {
    Condition& condition = visit.condition.emplace(chains_->condition(b));
    const bool thins = chains_->thins(b) && !learner_.needs_tiles(b);
    visit.sweep = condition.groups ? Sweep::kGroups : thins ? Sweep::kThinned : Sweep::kGibbs;
    n_looks = visit.sweep == Sweep::kGibbs ? block.size * (n_chains / 4. + 1)
                                           : 6. * chains_->visible.blocks[b].n_entries + 1000;
    if (block.drift) {
      visit.drift.resize(n_chains);
      for_each_row(context_, n_chains, block.width() / 4, [&](int r, int) {
        visit.drift[r] =
            block.drift->bias + dot(block.drift->weights, chains_->hidden.values[r], block.width());
      });
      condition.drift = visit.drift.data();
    }
  }
  // In a tile, a row's sums stay in registers. That pays once it has a few entries in each.
  const bool is_full =
      n_added > 0.04 * block.size * (n_rows_ - n_chains) && n_added > 2. * block.size;
  visit.by_tiles = visit.sweep == Sweep::kGibbs || learner_.needs_tiles(b) ||
                   (visit.sweep == Sweep::kNone && is_full);
  const bool is_idle = !chains_ && visit.added.empty() && !learner_.n_entries(b) &&
                       (visit.read.empty() || !learner_.is_lazy());
  if (!is_idle) cut_shards(b, learner_.n_entries(b) + (visit.by_tiles ? 0 : n_added + n_looks));
  return (n_added + n_looks + learner_.n_entries(b)) * (20 + block.width() / 8);
}

void Pass::cut_shards(int b, double n_sorted) {
  const Block& block = net_.blocks[b];
  Visit& visit = visits_[b];
  const bool by_strips = visit.sweep == Sweep::kThinned;
  const int n_pieces = visit.by_tiles ? int(visit.tiles.size()) - 1
                       : by_strips    ? visit.looks->n_strips()
                                      : block.size;
  const auto first_unit = [&](int piece) {
    if (visit.by_tiles) return visit.tiles[piece];
    if (by_strips) return visit.looks->units_of({piece, piece}).begin;
    return piece < block.size ? block.site(piece).begin : piece;
  };
  const int n = count_shards(context_, n_pieces, n_sorted);
  Balance& balance = visit.balances[int(visit.sweep)][learner_.has_open_step()];
  balance.recut(n);
  for (int k = 0; k < n; ++k) {
    const Range pieces = balance.shard(k, n_pieces);
    shards_.push_back({b, k, {first_unit(pieces.begin), first_unit(pieces.end)}, pieces, balance});
  }
  if (chains_) visit.samples.reset(n, chains_->size());
}

void Pass::finish_inputs(std::span<const Target> targets) {
  std::vector<const PartialInputs*> shares;
  for (int k = 0; k < context_.n_threads; ++k) {
    largest_weight_ = std::max(largest_weight_, workers_[k].rounded.largest());
    if (std::exchange(workers_[k].has_started, false)) shares.push_back(&workers_[k].inputs);
  }
  const int width = net_.width();
  for (int first = 0; const Target& target : targets) {
    const std::span<const PartialInputs* const> own(shares.data(),
                                                    target.is_exact ? 0 : shares.size());
    target.input.resize(target.batch.size(), width);
    for_each_row(context_, target.batch.size(), width * (2. + own.size()) / 4, [&](int r, int) {
      const float share = target.batch.drift_share(net_, r), *bias = net_.hidden_bias;
      PartialInputs::total(own, first + r, width,
                           [=, drift = learner_.drift(), quantum = quantum_, out = target.input[r]](
                               int j, Floats total) {
                             store(out + j,
                                   load(bias + j) + share * load(drift + j) + quantum * total);
                           });
    });
    for (size_t b = 0; b < visits_.size(); ++b) {
      if (covers(target, net_, b) && !is_rounded(target, b))
        add_block_input(context_, net_.blocks[b], target.batch.blocks[b], target.input);
    }
    first += target.is_exact ? 0 : target.batch.size();
  }
}

}  // namespace boltz
