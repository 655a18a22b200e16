#include "core/parallel.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <exception>
#include <thread>

#include "core/simd.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace boltz {
namespace {

bool forked = false;
[[maybe_unused]] const int watching_forks = pthread_atfork(nullptr, nullptr, [] { forked = true; });

// Most waits end within microseconds, so they spin at first. Then they yield the core, since the
// thread that they wait for may need it. Returns false if `patience` runs out.
template <class Done>
bool wait_for(Done done, std::chrono::microseconds patience = std::chrono::hours(1'000'000)) {
  for (int spin = 0; spin < 100; ++spin, relax()) {
    if (done()) return true;
  }
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!done()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

}  // namespace

// Worker 0 leads: it opens a loop, works on it, and closes it when no task is left. It waits only
// for workers that have joined in, so one that has lost its core holds nobody up.
class Team {
 public:
  explicit Team(int size) : shares_(size) {}

  void lead(int n_workers, int64_t n_tasks, detail::Task task, void* body) {
    loop_ = {n_workers, task, body};
    for (int k = 0; k < n_workers; ++k) {
      shares_[k].next.store(n_tasks * k / n_workers, std::memory_order_relaxed);
      shares_[k].end = n_tasks * (k + 1) / n_workers;
    }
    announce(turn_ + 1);
    work(0);
    ++turn_;
    wait_for([&] { return n_working_ == 0; });
    if (failed_.exchange(false)) std::rethrow_exception(error_);
  }

  void serve(int worker) {
    const FlushSubnormals flush;
    for (uint64_t seen = 0; (seen = next_turn(seen)) != kDismissed;) {
      if (seen % 2 == 0) continue;
      ++n_working_;
      if (turn_ == seen && worker < loop_.n_workers) work(worker);
      --n_working_;
    }
    ++n_gone_;
  }

  // OpenMP's own barrier does not yield, so the leader comes to it last.
  void dismiss(int n_servers) {
    announce(kDismissed);
    wait_for([&] { return n_gone_ == n_servers; });
  }

 private:
  static constexpr uint64_t kDismissed = -1;

  void announce(uint64_t turn) {
    turn_ = turn;
    if (n_asleep_) turn_.notify_all();
  }

  uint64_t next_turn(uint64_t seen) {
    if (!wait_for([&] { return turn_ != seen; }, std::chrono::milliseconds(1))) {
      ++n_asleep_;
      turn_.wait(seen);
      --n_asleep_;
    }
    return turn_;
  }

  // A worker's own share comes first. It is the same from loop to loop, and so stays in its cache.
  void work(int worker) try {
    for (int k = 0; k < loop_.n_workers; ++k) {
      Share& share = shares_[(worker + k) % loop_.n_workers];
      for (int64_t t; share.next < share.end && !failed_ && (t = share.next++) < share.end;)
        loop_.task(loop_.body, t, worker);
    }
  } catch (...) {
    if (!failed_.exchange(true)) error_ = std::current_exception();
  }

  struct alignas(128) Share {
    std::atomic<int64_t> next;
    int64_t end;
  };
  struct Loop {
    int n_workers;
    detail::Task task;
    void* body;
  };

  std::vector<Share> shares_;
  std::atomic<uint64_t> turn_ = 0;  // odd while a loop is open
  Loop loop_{};
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
  alignas(128) std::atomic<int> n_working_ = 0, n_asleep_ = 0, n_gone_ = 0;
};

int max_threads() {
#ifdef _OPENMP
  if (!forked) return omp_get_max_threads();
#endif
  return 1;
}

void with_team([[maybe_unused]] const Context& context, const std::function<void()>& body) {
#ifdef _OPENMP
  if (context.n_threads > 1 && !context.team && !forked) {
    Team team(context.n_threads);
    std::exception_ptr error;
    context.team = &team;
#pragma omp parallel num_threads(context.n_threads)
    if (const int worker = omp_get_thread_num()) {
      team.serve(worker);
    } else {
      try {
        body();
      } catch (...) {
        error = std::current_exception();
      }
      team.dismiss(omp_get_num_threads() - 1);  // the runtime may grant fewer than were asked for
    }
    context.team = nullptr;
    if (error) std::rethrow_exception(error);
    return;
  }
#endif
  body();
}

void detail::run_tasks(const Context& context, int n_workers, int64_t n_tasks, Task task,
                       void* body) {
  const auto run = [&] {
    const FlushSubnormals flush;
    if (n_workers > 1 && context.team) return context.team->lead(n_workers, n_tasks, task, body);
    for (int64_t t = 0; t < n_tasks; ++t) task(body, t, 0);
  };
  n_workers > 1 && !context.team ? with_team(context, run) : run();
}

}  // namespace boltz
