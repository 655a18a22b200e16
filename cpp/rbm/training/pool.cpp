#include "rbm/training/pool.hpp"

namespace boltz {

void PoolBatch::read(int n, uint64_t step) {
  const int64_t size = pool_.members->n_rows, stride = std::max<int64_t>(1, size / n);
  numbers_.clear();
  for (int64_t r = step % stride; r < size; r += stride) numbers_.push_back(r);
  visible.read(context_, net_, *pool_.members, 0, int(numbers_.size()), numbers_.data());
}

void PoolBatch::restart(Chains& chains, int n, Key key) {
  weigh();
  const double total = log_sum_exp(std::span(log_weights_)), start = key(0).uniform(0);
  double passed = 0;  // the weight of the members up to r
  for (int chain = 0, r = -1; chain < n; ++chain) {
    while (r < 0 || (r + 1 < visible.size() && passed < (start + chain) / n))
      passed += std::exp(log_weights_[++r] - total);
    chains.restart(chain, visible, r, input[r], key(1));
  }
}

void PoolBatch::weigh() {
  const int n = visible.size();
  log_weights_.resize(n);
  for_each_row(context_, n, 2 * net_.width(), [&](int r, int) {
    log_weights_[r] = pool_.offsets[numbers_[r]] - visible.feature_energy(net_, r) +
                      hidden_units::log_normalizer(net_.width(), from(input[r]));
    if (net_.n_classes) log_weights_[r] -= net_.labels().energy(visible.labels().rows[r]);
  });
  // Chains that all came from one member would make a step against that member alone, and far too
  // long. So no weight exceeds the one that a twentieth of the members reach by more than e^2.
  std::vector<double> ranked = log_weights_;
  for (double& x : ranked) x = std::fmax(x, -1e30);  // a diverged network has NaN
  std::ranges::nth_element(ranked, ranked.begin() + n / 20, std::greater());
  for (double& x : log_weights_) x = std::min(x, ranked[n / 20] + 2);
}

}  // namespace boltz
