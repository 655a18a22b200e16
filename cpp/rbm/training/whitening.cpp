#include "rbm/training/whitening.hpp"

#include <cmath>

namespace boltz {

Whitening::Whitening(DenseView axes, int n_axes, int width)
    : axes_(axes), n_axes_(n_axes), width_(width) {
  directions_.resize(n_axes, width);
  orthogonalize();
}

void Whitening::apply(float* signal) const {
  Entry excess[kMostAxes];
  int n = 0;
  for (const auto [k, factor] : factors_)
    excess[n++] = {k, (factor - 1) * dot(directions_[k], signal, width_)};
  if (n) add_rows({excess, size_t(n)}, directions_, 0, width_, from(signal), into(signal));
}

float Whitening::dot_with_original(const float* vector, const float* whitened) const {
  float total = dot(vector, whitened, width_);
  for (const auto [k, factor] : factors_) {
    const float* u = directions_[k];
    total += (1 / factor - 1) * dot(u, vector, width_) * dot(u, whitened, width_);
  }
  return total;
}

void Whitening::track(const Context& context, DenseView centred, int n_rows) {
  const float share = n_rows / (n_rows + 300.f);  // the axes remember about this many rows
  for_each_row(context, n_axes_, n_rows * (width_ / 4.), [&](int k, int) {
    Row projections(n_rows);
    for (int r = 0; r < n_rows; ++r)
      projections[r] = {r, share / n_rows * dot(directions_[k], centred[r], width_)};
    const auto kept = [&](int j) { return (1 - share) * load(axes_[k] + j); };
    add_rows(projections, centred, 0, width_, kept, into(axes_[k]));
  });
  orthogonalize();
}

void Whitening::orthogonalize() {
  factors_.clear();
  for (int k = 0; k < n_axes_; ++k) {
    float *axis = axes_[k], *u = directions_[k];
    for (int earlier = 0; earlier < k; ++earlier) {
      const Entry overlap[] = {{earlier, -dot(directions_[earlier], axis, width_)}};
      add_rows(overlap, directions_, 0, width_, from(axis), into(axis));
    }
    const float length = std::sqrt(dot(axis, axis, width_));
    const bool is_known = length > 1e-12f;  // else the search starts from one hidden unit
    for (int j = 0; j < width_; ++j) u[j] = is_known ? axis[j] / length : j == k;
    if (length > kFlat) factors_.push_back({k, kFlat / length});
  }
}

}  // namespace boltz
