#include "rbm/training/trust_region.hpp"

namespace boltz {

void TrustRegion::measure() {
  const int n = probes.size();
  earlier_.swap(log_weights_);
  log_weights_.resize(n);
  for_each_row(context_, n, 2 * net_.width(), [&](int r, int) {
    log_weights_[r] =
        hidden_units::log_normalizer(net_.width(), from(input[r])) - probes.feature_energy(net_, r);
  });
  if (earlier_.empty() || n < 2) return;

  double mean = 0, variance = 0;
  for (int r = 0; r < n; ++r) mean += (log_weights_[r] - earlier_[r]) / n;
  for (int r = 0; r < n; ++r)
    variance += std::pow(log_weights_[r] - earlier_[r] - mean, 2) / (n - 1);
  // This keeps a running mean of (deviation / share)^2, so one long step cuts the rate at once,
  // and it takes many short ones to raise it.
  const double memory = *share_ > 0 ? 0.9 : 0;
  const double excess = std::sqrt(memory + (1 - memory) * variance / (radius_ * radius_));
  *share_ = float(std::fmin(1, std::fmax(1e-9, share() / excess)));
}

}  // namespace boltz
