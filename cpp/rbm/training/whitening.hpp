// Hidden units that switch together make a few directions of the likelihood far more curved than
// the rest, and those alone would set the rate. Whitening follows the leading eigenvectors of the
// second moment of h - l, and shrinks each signal along them until none acts as if its eigenvalue
// were above kFlat. The map is positive definite, so it moves no optimum.
#pragma once

#include "rbm/batch.hpp"

namespace boltz {

class Whitening {
 public:
  static constexpr float kFlat = 0.25f;  // the largest variance of one hidden unit
  static constexpr int kMostAxes = 32;

  // `axes` are orthogonal rows, each as long as its eigenvalue, or zeros before any are known.
  // Without axes, nothing is whitened.
  Whitening(DenseView axes, int n_axes, int width);

  void apply(float* signal) const;

  // The product of a vector with the signal that was whitened to `whitened`.
  float dot_with_original(const float* vector, const float* whitened) const;

  // One step of subspace iteration on these rows of h - l.
  void track(const Context& context, DenseView centred, int n_rows);

 private:
  void orthogonalize();

  DenseView axes_;
  int n_axes_, width_;
  Dense directions_;  // the axes at unit length
  Row factors_;       // by which a signal shrinks along each axis, for those that are below 1
};

}  // namespace boltz
