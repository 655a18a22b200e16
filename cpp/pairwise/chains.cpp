#include "pairwise/chains.hpp"

#include <atomic>
#include <chrono>
#include <memory>

#include "pairwise/replicas.hpp"

namespace boltz {
namespace {

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Takes one group of replicas through the schedule, a sweep at a time.
template <class V>
class Run {
 public:
  Run(const Couplings& couplings, const Schedule& schedule, const SpinChains& chains, int64_t first,
      Key key, double seconds)
      : schedule_(schedule),
        chains_(chains),
        first_(first),
        n_lanes_(int(std::min<int64_t>(Replicas<V>::kWidth, chains.count - first))),
        n_spins_(couplings.size()),
        start_(schedule.seconds > 0 ? now() : 0),
        seconds_(seconds),
        replicas_(couplings, chains, first, key) {
    record();
  }

  // Returns false once the results are written.
  bool advance() {
    const Ending ending = schedule_.dynamics == Dynamics::kDescent ? look() : Ending::kOutOfSweeps;
    const bool timed = schedule_.seconds > 0;
    if (ending != Ending::kOutOfSweeps || (timed ? out_of_time_ : sweep_ == schedule_.n_sweeps)) {
      finish(ending);
      return false;
    }
    const int64_t n_levels = schedule_.temperatures.size();
    int64_t level = n_levels - 1;
    if (!timed) {
      level = int64_t(__int128_t(sweep_) * n_levels / schedule_.n_sweeps);
    } else if (const double progress = (now() - start_) / seconds_; progress < 1) {
      level = std::min(level, int64_t(progress * n_levels));
    } else {
      out_of_time_ = true;  // the last sweep is always at the last temperature
    }
    replicas_.sweep(schedule_.order, {schedule_.dynamics, schedule_.temperatures[level]});
    ++sweep_;
    record();
    return true;
  }

 private:
  // Descent reaches a fixed point, unless it is synchronous: then it may alternate between two
  // states, but never more (Goles and Olivos).
  Ending look() {
    if (replicas_.is_stable()) return Ending::kFixedPoint;
    if (schedule_.order != Order::kSynchronous) return Ending::kOutOfSweeps;
    std::vector<int8_t> state(n_spins_);
    replicas_.write(0, state.data());
    std::swap(state, last_two_[sweep_ % 2]);
    return state == last_two_[sweep_ % 2] ? Ending::kTwoCycle : Ending::kOutOfSweeps;
  }

  // Writes the present totals as those of every sweep from this one to `last`.
  void record(int64_t last = 0) {
    const int64_t first_kept = schedule_.n_sweeps + 1 - chains_.n_records;
    last = std::max(last, sweep_);
    if (chains_.n_records == 0 || last < first_kept) return;
    for (int lane = 0; lane < n_lanes_; ++lane) {
      const auto totals = replicas_.totals(lane);
      for (int64_t sweep = std::max(sweep_, first_kept); sweep <= last; ++sweep) {
        const int64_t k = (first_ + lane) * chains_.n_records + sweep - first_kept;
        chains_.energies[k] = totals.energy;
        chains_.magnetizations[k] = totals.magnetization;
      }
    }
  }

  void finish(Ending ending) {
    record(schedule_.n_sweeps);
    for (int lane = 0; lane < n_lanes_; ++lane) {
      replicas_.write(lane, chains_.spins + (first_ + lane) * n_spins_);
      if (chains_.endings) chains_.endings[first_ + lane] = ending;
    }
  }

  const Schedule& schedule_;
  const SpinChains& chains_;
  int64_t first_, sweep_ = 0;
  int n_lanes_, n_spins_;
  double start_, seconds_;
  bool out_of_time_ = false;
  Replicas<V> replicas_;
  std::vector<int8_t> last_two_[2];
};

// Each thread takes one group after another, and all pause now and then for interrupts. A group's
// random stream depends on its number alone, so neither threads nor pauses change a result.
template <class V>
void run_groups(const Context& context, const Couplings& couplings, const Schedule& schedule,
                const SpinChains& chains, Key key, double deadline) {
  constexpr int64_t kWidth = Replicas<V>::kWidth;
  constexpr double kPauseEvery = 0.1;  // seconds
  const int64_t n_groups = ceil_div(chains.count, kWidth);
  const int64_t n_slots = std::min<int64_t>(context.n_threads, n_groups);
  const int64_t sweep_work = 8 * int64_t(couplings.size()) + couplings.n_links() + 100;
  const int64_t sweeps_per_glance = 1 + 100'000 / sweep_work;  // at the clock
  const double work =
      schedule.seconds > 0 ? INFINITY : double(sweep_work) * n_groups * (schedule.n_sweeps + 1.0);

  std::vector<std::unique_ptr<Run<V>>> runs(n_slots);
  std::atomic<int64_t> n_started = 0, n_finished = 0;
  const auto start = [&](int64_t group) {
    const int64_t n_rounds_left = ceil_div(n_groups, n_slots) - group / n_slots;
    const double seconds = std::max(1e-9, deadline - now()) / n_rounds_left;
    return std::make_unique<Run<V>>(couplings, schedule, chains, group * kWidth, key(group),
                                    seconds);
  };
  while (n_finished < n_groups) {
    parallel_for(context, n_slots, work, [&](int64_t slot, int) {
      auto& run = runs[slot];
      const double pause = now() + kPauseEvery;
      for (int64_t k = 1; k % sweeps_per_glance || now() < pause; ++k) {
        if (!run) {
          const int64_t group = n_started++;
          if (group >= n_groups) return;
          run = start(group);
        }
        if (!run->advance()) run.reset(), ++n_finished;
      }
    });
    context.poll();
  }
}

}  // namespace

void run_chains(const Context& context, const ScaledMatrix& matrix, const Schedule& schedule,
                const SpinChains& chains, uint64_t seed) {
  const double deadline = now() + schedule.seconds;
  const Couplings couplings(context, matrix, chains.fields, chains.count);
  // Lanes visit the same spins and end together, which would tie random orders and descents.
  const bool in_lanes = chains.count > 2 && !couplings.is_dense() &&
                        schedule.order != Order::kRandom && schedule.dynamics != Dynamics::kDescent;
  const auto run = in_lanes ? run_groups<Floats> : run_groups<float>;
  run(context, couplings, schedule, chains, Key(seed), deadline);
}

}  // namespace boltz
