#include "rbm/training/descent.hpp"

namespace boltz {

void Descent::begin_step() {
  if (!is_lazy()) return;
  const Idle last = idle_.back();
  const double shrink = double(rule_.rate) * rule_.decay;
  const double vw = rule_.momentum * last.vw - shrink * last.ww;
  const double vv = rule_.momentum * last.vv - shrink * last.wv;
  const double uu = rule_.momentum * last.uu;
  idle_.push_back({last.ww + vw, last.wv + vv, vw, vv, last.bu + uu, uu});
}

void Descent::catch_up(int unit) {
  const Idle idle = idle_[now() - made_[unit]];
  made_[unit] = now();
  const auto [w, v] = weights(unit);
  const float ww = idle.ww, wv = idle.wv, vw = idle.vw, vv = idle.vv;
  const int width = width_;
  if (!v) {
    for (int j = 0; j < width; j += kLanes) store(w + j, ww * load(w + j));
    return;
  }
  for (int j = 0; j < width; j += kLanes) {
    const Floats weight = load(w + j), velocity = load(v + j);
    store(w + j, ww * weight + wv * velocity);
    store(v + j, vw * weight + vv * velocity);
  }
  const auto [b, u] = bias(unit);
  *b += float(idle.bu) * *u;
  *u *= float(idle.uu);
}

}  // namespace boltz
