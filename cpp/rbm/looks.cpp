#include "rbm/looks.hpp"

#include <numeric>

namespace boltz {

Looks::Looks(const Context& context, std::span<const float> hazards)
    : starts_{0}, aliases_(hazards.size()), log_rates_(hazards.size()) {
  const int n = int(hazards.size()), most_strips = std::clamp(n / 64, 1, 64);
  const double total = std::accumulate(hazards.begin(), hazards.end(), 0.0);
  double passed = 0;
  for (int i = 0; i + 1 < n; ++i) {
    if ((passed += hazards[i]) * most_strips >= total * starts_.size()) starts_.push_back(i + 1);
  }
  starts_.push_back(n);
  totals_.resize(starts_.size() - 1);
  parallel_for(context, n_strips(), 60. * n, [&](int strip, int) { fill_strip(strip, hazards); });
}

void Looks::fill_strip(int strip, std::span<const float> hazards) {
  const auto [begin, end] = units_of({strip, strip + 1});
  totals_[strip] = std::accumulate(hazards.begin() + begin, hazards.begin() + end, 0.0);
  const double scale = (end - begin) / totals_[strip];
  std::vector<int> light, heavy;  // the units below the mean hazard, and the others
  for (int i = begin; i < end; ++i) {
    log_rates_[i] = std::log(-std::expm1(-hazards[i]));
    aliases_[i] = {0, i};
    (scale * hazards[i] < 1 ? light : heavy).push_back(i);
  }
  // Each light unit fills up from a heavy one, which may become light itself.
  double carried = 1;  // what the last heavy unit was left with
  for (size_t k = 0; k < heavy.size(); ++k) {
    const int giver = heavy[k];
    double left = scale * hazards[giver];
    const auto fill = [&](int unit, double share) {
      aliases_[unit] = {uint32_t(std::clamp(share * 0x1p32, 0.0, 0x1p32 - 1)), giver};
      left -= 1 - share;
    };
    if (k) fill(heavy[k - 1], carried);
    for (; left >= 1 && !light.empty(); light.pop_back())
      fill(light.back(), scale * hazards[light.back()]);
    carried = std::min(left, 1.0);
  }
}

double Looks::per_chain() const { return std::accumulate(totals_.begin(), totals_.end(), 0.0); }

// Counts the exponential gaps that fit into the strip's hazard.
size_t Looks::count(int strip, int n_chains, Key key) const {
  Random random(key);
  double left = totals_[strip] * n_chains;
  for (size_t n = 0;; n += kLanes) {
    const Floats gaps = random.exponential();
    if (const float all = sum(gaps); all < left) {
      left -= all;
      continue;
    }
    for (int lane = 0; lane < kLanes; ++lane) {
      if ((left -= gaps[lane]) < 0) return n + lane;
    }
  }
}

}  // namespace boltz
