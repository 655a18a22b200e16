#include "core/parallel.hpp"

#include <pthread.h>

#include <atomic>
#include <exception>

#include "core/simd.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace boltz {
namespace {

bool forked = false;
[[maybe_unused]] const int watching_forks = pthread_atfork(nullptr, nullptr, [] { forked = true; });

}  // namespace

int max_threads() {
#ifdef _OPENMP
  if (!forked) return omp_get_max_threads();
#endif
  return 1;
}

void detail::run_tasks([[maybe_unused]] int n_threads, int64_t n_tasks, Task task, void* body) {
#ifdef _OPENMP
  if (n_threads > 1 && !forked) {
    std::atomic<int64_t> next = n_threads;
    std::atomic_flag failed;
    std::exception_ptr error;
#pragma omp parallel num_threads(n_threads)
    try {
      const FlushSubnormals flush;
      const int worker = omp_get_thread_num();
      // The runtime may grant fewer threads than were asked for.
      for (int64_t t = worker; t < n_threads; t += omp_get_num_threads()) task(body, t, worker);
      for (int64_t t; (t = next++) < n_tasks;) task(body, t, worker);
    } catch (...) {
      next = n_tasks;
      if (!failed.test_and_set()) error = std::current_exception();
    }
    if (error) std::rethrow_exception(error);
    return;
  }
#endif
  const FlushSubnormals flush;
  for (int64_t t = 0; t < n_tasks; ++t) task(body, t, 0);
}

}  // namespace boltz
