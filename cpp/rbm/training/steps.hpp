// The loop over the batches of one call.
#pragma once

#include "rbm/training/train.hpp"

namespace boltz {

// Calls step(first row, number of rows, number of the step) for each batch. Then finish() must
// take the last one to the weights, and the learner is settled.
template <class Step, class Finish>
float run_steps(const Context& context, Learner& learner, const StepSettings& settings,
                int64_t n_rows, Step step, Finish finish) {
  std::exception_ptr interrupt;
  try {
    uint64_t number = settings.first_step;
    for (int64_t first = 0; first < n_rows; first += settings.batch_size, ++number) {
      const int n = int(std::min<int64_t>(settings.batch_size, n_rows - first));
      step(first, n, number);
      context.poll();
    }
  } catch (const std::bad_alloc&) {  // a pass may be half done, and cannot be repeated
    learner.settle();
    throw;
  } catch (...) {
    interrupt = std::current_exception();
  }
  if (learner.has_open_step()) finish();
  const float largest = learner.settle();
  if (interrupt) std::rethrow_exception(interrupt);
  return largest;
}

}  // namespace boltz
