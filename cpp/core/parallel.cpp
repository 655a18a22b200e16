#include "core/parallel.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <exception>
#include <memory>
#include <thread>

#include "core/simd.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace boltz {
namespace {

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

// OMP_PROC_BIND ties a thread to one place, which those that it starts would have to share.
void allow_all_places([[maybe_unused]] std::thread& thread) {
#if defined(_OPENMP) && defined(__linux__)
  if (omp_get_proc_bind() == omp_proc_bind_false) return;
  cpu_set_t allowed{};
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> cores(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, cores.data());
    for (int core : cores) CPU_SET(core, &allowed);
  }
  pthread_setaffinity_np(thread.native_handle(), sizeof allowed, &allowed);
#endif
}

// Worker 0, the thread that made the team, leads: it opens a loop, works on it, and closes it when
// no task is left. It waits only for workers that have joined in, so one that has lost its core
// holds nobody up.
class Team {
 public:
  // The others are plain threads: an OpenMP region can hang in a forked child, if any library
  // opened one in the parent.
  explicit Team(int size) : shares_(size) {
    try {
      for (int worker = 1; worker < size; ++worker)
        allow_all_places(others_.emplace_back([=, this] { serve(worker); }));
    } catch (const std::exception&) {  // fewer workers give the same results
    }
  }

  ~Team() {
    is_dismissed_ = true;
    announce(turn_ + 2);
    for (std::thread& other : others_) other.join();
  }

  int size() const { return int(shares_.size()); }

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

 private:
  void serve(int worker) {
    const FlushSubnormals flush;
    for (uint32_t seen = turn_; !is_dismissed_; seen = next_turn(seen)) {
      if (seen % 2 == 0) continue;
      ++n_working_;
      if (turn_ == seen && worker < loop_.n_workers) work(worker);
      --n_working_;
    }
  }

  void announce(uint32_t turn) {
    turn_ = turn;
    if (n_asleep_) turn_.notify_all();
  }

  uint32_t next_turn(uint32_t seen) {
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
  std::atomic<uint32_t> turn_ = 0;  // odd while a loop is open
  Loop loop_{};
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
  std::atomic<bool> is_dismissed_ = false;
  alignas(128) std::atomic<int> n_working_ = 0, n_asleep_ = 0;
  std::vector<std::thread> others_;
};

// Each calling thread keeps its team for later calls. A forked child has none of its threads.
thread_local std::unique_ptr<Team> own_team;
[[maybe_unused]] const int watching_forks =
    pthread_atfork(nullptr, nullptr, [] { static_cast<void>(own_team.release()); });

}  // namespace

int openmp_limit() {
#ifdef _OPENMP
  return omp_get_max_threads();
#else
  return 0;
#endif
}

void detail::run_tasks(const Context& context, int n_workers, int64_t n_tasks, Task task,
                       void* body) {
  const FlushSubnormals flush;
  if (n_workers < 2) {
    for (int64_t t = 0; t < n_tasks; ++t) task(body, t, 0);
    return;
  }
  if (!own_team || own_team->size() != context.n_threads) {
    own_team = std::make_unique<Team>(context.n_threads);
  }
  own_team->lead(n_workers, n_tasks, task, body);
}

}  // namespace boltz
