#include "rbm/training/pass.hpp"
#include "rbm/training/steps.hpp"

namespace boltz {

float train_directed(const Context& context, Network net, const Optimizer& optimizer,
                     const StepSettings& settings, const Matrix& V, const Matrix& H, bool upward) {
  Learner learner(context, net, optimizer, settings.rule);
  Pass pass(context, net, learner);
  Batch visible(net);
  Chains guess(context, net);
  Hidden& hidden = guess.hidden;
  Dense input;
  return run_steps(
      context, learner, settings, V.n_rows,
      [&](int64_t first, int n, uint64_t number) {
        const Key key = Key(settings.seed)(number);
        if (learner.has_open_step()) pass.run({});
        visible.read(context, net, V, first, n);
        hidden.read(context, H, net.width(), first, n);
        const Target target[] = {{visible, input}};
        // Downward, a sample in place of the mean keeps the step sparse, and unbiased.
        upward ? pass.run(target) : pass.run({}, &guess, key(0));
        learner.begin_step(upward ? n : 2 * n);
        for_each_row(context, n, 2 * net.width(), [&](int r, int) {
          const auto h = [&](int j) { return load(hidden.values[r] + j) / float(n); };
          if (upward) {
            learner.set_signal(r, 0, [&](int j) {
              return h(j) - hidden_units::mean(load(input[r] + j)) / float(n);
            });
          } else {
            learner.set_signal(r, 1.f / n, h);
            learner.set_signal(n + r, -1.f / n, [&](int j) { return -h(j); });
          }
        });
        const Phase phases[] = {{&visible, n}, {&guess.visible, n}};
        learner.close_step({phases, upward ? 1u : 2u}, key(1));
      },
      [&] { pass.run({}); });
}

}  // namespace boltz
