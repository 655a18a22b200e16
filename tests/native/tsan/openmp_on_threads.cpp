// The part of GCC's OpenMP runtime that the core calls, on plain threads. ThreadSanitizer cannot
// see the synchronisation inside libgomp, and would report every parallel loop as a race.
#include <thread>
#include <vector>

namespace {

thread_local int thread_number = 0, team_size = 1;

}  // namespace

extern "C" {

void GOMP_parallel(void (*body)(void*), void* data, unsigned n_threads, unsigned /*flags*/) {
  std::vector<std::jthread> team;
  for (unsigned k = 0; k < n_threads; ++k) {
    team.emplace_back([=] {
      thread_number = k;
      team_size = n_threads;
      body(data);
    });
  }
}

int omp_get_thread_num() { return thread_number; }
int omp_get_num_threads() { return team_size; }
}
