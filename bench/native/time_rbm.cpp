// Times the kernels of training and sampling on one thread, on random rows of the workloads'
// shapes.
//
// Each is a sum of rows of weights, so it has two limits: its multiply-adds at the core's peak, and
// reading (for the update, also writing) the distinct rows that it touches, in one ordered pass. A
// vector holds twice as many terms of 16 bits, so those count half.
#include <cstdio>

#include "../../tests/native/owned_network.hpp"
#include "rbm/exact_chains.hpp"
#include "rbm/training/pass.hpp"
#include "timing.hpp"

using namespace boltz;

namespace {

constexpr int kBatch = 100, kRepeats = 10;

struct Shape {
  const char* name;
  int n_visible, n_hidden, n_on;
};

void time_kernels(Shape shape, double peak) {
  const float density = float(shape.n_on) / shape.n_visible;
  OwnedNetwork net(shape.n_visible, shape.n_hidden, 0.01f, std::log(density / (1 - density)), -2);
  const Context context;
  const std::vector<float> hazards(shape.n_visible, 4 * density);
  ExactChains plain(context, net), thinned(context, net, {hazards});
  for (int k = 0; ExactChains* chains : {&plain, &thinned}) {
    chains->hidden.resize(kBatch, net.width());
    for (int r = 0; r < kBatch; ++r) chains->hidden.set(r, {});
    VisibleConditional(context, net.blocks[0])
        .sample({chains->hidden}, Key(++k), chains->visible.blocks[0]);
    chains->compute_input();
    chains->sample_hidden(Key(0));
  }
  uint64_t step = 0;
  const auto time = [&](auto kernel) {
    return median_seconds([&] {
             for (int k = 0; k < kRepeats; ++k) kernel(Key(++step));
           }) /
           kRepeats;
  };
  volatile float opaque = 1;
  const double read = time([&](Key) {
    for (int i = 0; i < shape.n_visible; ++i)
      opaque = dot(net.weights[i], net.weights[i], net.width());
  });
  const double write = time([&](Key) {
    for (float* w = net.weights[0]; w < net.weights[shape.n_visible]; w += kLanes)
      store(w, -load(w));
  });
  const auto report = [&](const char* kernel, double multiply_adds, double memory, auto run) {
    const double seconds = time(run), arithmetic = multiply_adds / peak;
    std::printf("| %s | %s | %.0f | %.0f | %.0f | %.1f |\n", shape.name, kernel, 1e6 * seconds,
                1e6 * arithmetic, 1e6 * memory, seconds / std::max(arithmetic, memory));
  };
  const auto touched = [&](double rows_on) { return 1 - std::exp(-rows_on * density * kBatch); };
  const double products = double(kBatch) * shape.n_on * shape.n_hidden;
  const DenseView h = plain.hidden.values;
  const double gibbs = double(std::count(h[0], h[kBatch], 1.f)) * shape.n_visible;
  const bool thins = density < 0.03f;

  report("Exact `h` given `v`", products, read * touched(1), [&](Key) { plain.compute_input(); });
  report("Exact Gibbs sweep", gibbs / 2, read, [&](Key key) { plain.sample_visible(key); });
  if (thins)
    report("Exact thinned sweep", 5 * products, read * touched(5),
           [&](Key key) { thinned.sample_visible(key); });

  ExactChains& chains = thins ? thinned : plain;
  const Batch& data = (thins ? plain : thinned).visible;
  Learner learner(context, net, net.centred(), {.rate = 1e-3f});
  Pass pass(context, net, learner, {hazards});
  Dense input;
  const Target target[] = {{data, input}};
  const auto open_step = [&](Key key) {
    learner.begin_step(2 * kBatch);
    for (int r = 0; r < 2 * kBatch; ++r) {
      const float weight = (r < kBatch ? 1.f : -1.f) / kBatch;
      learner.set_signal(r, weight,
                         [&](int j) { return weight * sigmoid(load(plain.input[r / 2] + j)); });
    }
    const Phase phases[] = {{&data, kBatch}, {&chains.visible, kBatch}};
    learner.close_step(phases, key);
  };
  const double sweep = (thins ? 5 * products : gibbs) + products, swept = thins ? touched(5) : 1;
  report("Pass: update", products, write * touched(2),
         [&](Key key) { open_step(key), pass.run({}); });
  report("Pass: input", products / 2, read * touched(1), [&](Key) { pass.run(target); });
  report("Pass: sweep", sweep / 2, read * swept, [&](Key key) { pass.run({}, &chains, key); });
  report("Pass: all three", (3 * products + sweep) / 2,
         write * touched(2) + read * ((thins ? touched(7) : 1) - touched(2)),
         [&](Key key) { open_step(key), pass.run(target, &chains, key); });
}

}  // namespace

int main() {
  const double peak = peak_rate();
  std::printf("Microseconds for %d rows. The peak is %.1f billion multiply-adds a second.\n\n",
              kBatch, peak / 1e9);
  std::printf("| Shape | Kernel | Time | Arithmetic limit | Memory limit | Time / limit |\n");
  std::printf("|---|---|---|---|---|---|\n");
  const Shape shapes[] = {
      {"pixels", 784, 500, 104}, {"codes", 9720, 500, 116}, {"text", 59050, 256, 131}};
  for (Shape shape : shapes) time_kernels(shape, peak);
}
