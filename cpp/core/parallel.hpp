// Threads and interrupts. OpenMP is optional, and appears only here.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

namespace boltz {

// How one call into the core may run.
struct Context {
  int n_threads = 1;
  std::function<void(double share_done)> on_poll;  // throws to stop the call

  // Cheap. Call it on the calling thread, between parallel loops, wherever the state is whole. A
  // kernel that can take long passes the share of its work that is done, for a progress bar.
  void poll(double share_done = 0) const {
    if (on_poll) on_poll(share_done);
  }
};

// OpenMP's limit on the number of threads, which threadpoolctl sets. 0 without OpenMP.
int openmp_limit();

namespace detail {
using Task = void (*)(void* body, int64_t task, int worker);
void run_tasks(const Context& context, int n_workers, int64_t n_tasks, Task task, void* body);
}  // namespace detail

// Calls body(task, worker) for each task below n_tasks, with worker < context.n_threads and
// subnormals flushed. `work` estimates the cycles of the whole loop: a short one stays on this
// thread. Results must not depend on `worker`, which only selects scratch space. An exception
// from the body is rethrown here. The body must not run a loop on several threads itself.
template <class Body>
void parallel_for(const Context& context, int64_t n_tasks, double work, Body body) {
  constexpr double kCyclesPerWorker = 4'000;
  const int n_workers =
      int(std::min<double>({double(context.n_threads), double(n_tasks), work / kCyclesPerWorker}));
  detail::run_tasks(
      context, n_workers, n_tasks,
      [](void* f, int64_t task, int worker) { (*static_cast<Body*>(f))(task, worker); }, &body);
}

// Scratch space for each worker, on cache lines of its own.
template <class T>
class PerWorker {
 public:
  explicit PerWorker(const Context& context) : slots_(context.n_threads) {}
  T& operator[](int worker) { return slots_[worker].value; }
  T highest() const { return std::ranges::max(slots_, {}, &Slot::value).value; }

 private:
  struct alignas(128) Slot {
    T value;
  };
  std::vector<Slot> slots_;
};

}  // namespace boltz
