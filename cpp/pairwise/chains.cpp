#include "pairwise/chains.hpp"

#include <atomic>
#include <memory>

#include "core/clock.hpp"
#include "pairwise/lanes.hpp"
#include "pairwise/replica.hpp"

namespace boltz {
namespace {

// One run's place in the schedule. If that is timed, the run has `seconds` from now.
class Progress {
 public:
  Progress(const Schedule& schedule, double seconds)
      : schedule_(schedule), start_(schedule.seconds > 0 ? now() : 0), seconds_(seconds) {}

  int64_t n_sweeps() const { return sweep_; }
  bool is_done() const { return schedule_.seconds > 0 ? is_late_ : sweep_ == schedule_.n_sweeps; }

  // Counts a sweep.
  double next_temperature() {
    const int64_t n_levels = schedule_.temperatures.size();
    int64_t level = n_levels - 1;
    if (!(schedule_.seconds > 0)) {
      level = int64_t(__int128_t(sweep_) * n_levels / schedule_.n_sweeps);
    } else if (const double share = (now() - start_) / seconds_; share < 1) {
      level = std::min(level, int64_t(share * n_levels));
    } else {
      is_late_ = true;  // the last sweep is always at the last temperature
    }
    ++sweep_;
    return schedule_.temperatures[level];
  }

 private:
  const Schedule& schedule_;
  double start_, seconds_;
  int64_t sweep_ = 0;
  bool is_late_ = false;
};

// Takes one chain through the schedule, a sweep at a time.
class ChainRun {
 public:
  ChainRun(Replica replica, int n_spins, const Schedule& schedule, const SpinChains& chains,
           int64_t chain, double seconds)
      : schedule_(schedule),
        chains_(chains),
        chain_(chain),
        n_spins_(n_spins),
        progress_(schedule, seconds),
        replica_(std::move(replica)) {
    record(0);
  }

  // Returns false once the results are written.
  bool advance() {
    const Ending ending = schedule_.dynamics == Dynamics::kDescent ? look() : Ending::kOutOfSweeps;
    if (ending != Ending::kOutOfSweeps || progress_.is_done()) {
      record(schedule_.n_sweeps);
      replica_.write(chains_.spins + chain_ * n_spins_);
      if (chains_.endings) chains_.endings[chain_] = ending;
      return false;
    }
    replica_.sweep(schedule_.order, {schedule_.dynamics, progress_.next_temperature()});
    record(progress_.n_sweeps());
    return true;
  }

 private:
  // Descent reaches a fixed point, unless it is synchronous: then it may alternate between two
  // states, but never more (Goles and Olivos).
  Ending look() {
    if (replica_.is_stable()) return Ending::kFixedPoint;
    if (schedule_.order != Order::kSynchronous) return Ending::kOutOfSweeps;
    std::vector<int8_t> state(n_spins_), &earlier = last_two_[progress_.n_sweeps() % 2];
    replica_.write(state.data());
    std::swap(state, earlier);
    return state == earlier ? Ending::kTwoCycle : Ending::kOutOfSweeps;
  }

  // Writes the present energy as that of every sweep from this one to `last`.
  void record(int64_t last) {
    const int64_t first_kept = schedule_.n_sweeps + 1 - chains_.n_records;
    if (chains_.n_records == 0 || last < first_kept) return;
    const double energy = replica_.energy();
    for (int64_t sweep = std::max(progress_.n_sweeps(), first_kept); sweep <= last; ++sweep) {
      chains_.energies[chain_ * chains_.n_records + sweep - first_kept] = energy;
    }
  }

  const Schedule& schedule_;
  const SpinChains& chains_;
  int64_t chain_;
  int n_spins_;
  Progress progress_;
  Replica replica_;
  std::vector<int8_t> last_two_[2];
};

// The same for a group of chains, in the rows of `spins`.
class GroupRun {
 public:
  GroupRun(std::unique_ptr<Lanes> lanes, int n_spins, const Schedule& schedule, int8_t* spins,
           int n_chains, Key key, double seconds)
      : schedule_(schedule),
        spins_(spins),
        n_chains_(n_chains),
        progress_(schedule, seconds),
        random_(key),
        masks_(n_spins),
        lanes_(std::move(lanes)) {
    pack(spins, n_chains, masks_);
    lanes_->load(masks_);
  }

  bool advance() {
    if (!progress_.is_done()) {
      lanes_->sweep(schedule_.dynamics, progress_.next_temperature(), random_);
      return true;
    }
    lanes_->store(masks_);
    for (int k = 0; k < n_chains_; ++k) unpack(masks_, k, spins_ + k * masks_.size());
    return false;
  }

 private:
  const Schedule& schedule_;
  int8_t* spins_;
  int n_chains_;
  Progress progress_;
  Random random_;
  std::vector<Mask> masks_;
  std::unique_ptr<Lanes> lanes_;
};

// Each thread takes one start(run, seconds) after another, and all pause now and then for
// interrupts. A run's random stream depends on its number alone, so neither threads nor pauses
// change a result.
void finish_runs(const Context& context, const Schedule& schedule, int64_t n_runs,
                 double sweep_work, double deadline, auto&& start) {
  constexpr double kPauseEvery = 0.1;  // seconds
  const int64_t n_slots = std::min<int64_t>(context.n_threads, n_runs);
  const int64_t sweeps_per_glance = 1 + int64_t(100'000 / (sweep_work + 100));  // at the clock
  const double work =
      schedule.seconds > 0 ? INFINITY : (sweep_work + 100) * n_runs * (schedule.n_sweeps + 1.0);

  std::vector<decltype(start(0, 0))> runs(n_slots);
  std::atomic<int64_t> n_started = 0, n_finished = 0, n_sweeps_made = 0;
  while (n_finished < n_runs) {
    parallel_for(context, n_slots, work, [&](int64_t slot, int) {
      auto& run = runs[slot];
      const double pause = now() + kPauseEvery;
      int64_t n_made = 0;
      while ((n_made + 1) % sweeps_per_glance || now() < pause) {
        if (!run) {
          const int64_t number = n_started++;
          if (number >= n_runs) break;
          const int64_t n_rounds_left = ceil_div(n_runs, n_slots) - number / n_slots;
          run = start(number, std::max(1e-9, deadline - now()) / n_rounds_left);
        }
        if (!run->advance()) run.reset(), ++n_finished;
        ++n_made;
      }
      n_sweeps_made += n_made;
    });
    context.poll(schedule.seconds > 0 ? 1 - (deadline - now()) / schedule.seconds
                                      : n_sweeps_made / (n_runs * (schedule.n_sweeps + 1.0)));
  }
}

}  // namespace

void run_chains(const Context& context, const ScaledMatrix& matrix, std::span<const float> field,
                const Schedule& schedule, const SpinChains& chains, uint64_t seed) {
  const double deadline = now() + schedule.seconds;
  const Couplings couplings(context, matrix, field, chains.count);
  const int n = couplings.size();
  finish_runs(context, schedule, chains.count, 8.0 * n + couplings.n_links(), deadline,
              [&](int64_t chain, double seconds) {
                Replica replica(couplings, field, chains.spins + chain * n, Key(seed)(chain));
                return std::make_unique<ChainRun>(std::move(replica), n, schedule, chains, chain,
                                                  seconds);
              });
}

void run_chains_in_lanes(const Context& context, const SpinGraph& graph, const Schedule& schedule,
                         const SpinChains& chains, uint64_t seed) {
  const double deadline = now() + schedule.seconds;
  const LaneMaker make_lanes = lanes_for(graph, schedule.order);
  // Lanes visit the same spins, which would tie the random orders of their chains together.
  const int64_t width = schedule.order == Order::kRandom ? 1 : kGroupSize;
  finish_runs(context, schedule, ceil_div(chains.count, width), sweep_work(graph), deadline,
              [&](int64_t group, double seconds) {
                const int64_t first = group * width;
                return std::make_unique<GroupRun>(
                    make_lanes(), graph.size(), schedule, chains.spins + first * graph.size(),
                    int(std::min(width, chains.count - first)), Key(seed)(group), seconds);
              });
}

}  // namespace boltz
