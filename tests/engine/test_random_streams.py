"""No two rows, units, chunks or steps share their random numbers.

Without weights every draw is independent, and two long runs of them are never the same.
"""

import numpy as np
import pytest

import boltzcore as bc

N_ROWS, N_UNITS = 600, 400  # several chunks, and several strips


def unconnected(kind, **params):
    params |= {"group_sizes": 2} if kind is bc.SoftmaxRBM else {}
    zeros = np.zeros((N_UNITS, N_UNITS)), np.zeros(N_UNITS), np.zeros(N_UNITS)
    return kind.from_parameters(*zeros, random_state=0, **params)


def assert_no_repeats(samples):
    for lines in (samples, samples.T[:, :64]):
        assert len(np.unique(lines, axis=0)) == len(lines)


@pytest.mark.parametrize("kind", [bc.BernoulliRBM, bc.GaussianRBM, bc.SoftmaxRBM])
def test_within_a_call(kind):
    model, X = unconnected(kind), np.tile([1, 0], (N_ROWS, N_UNITS // 2))
    assert_no_repeats(model.sample(N_ROWS, n_sweeps=1))
    assert_no_repeats(model.sample_visible(X))
    assert_no_repeats(model.gibbs(X))


def test_the_thinned_sampler():
    assert_no_repeats(
        unconnected(bc.BernoulliRBM).gibbs(np.zeros((N_ROWS, N_UNITS)), 2, sampler="thinned")
    )


def test_from_step_to_step():
    model = unconnected(bc.BernoulliRBM, learning_rate=1e-30)
    assert_no_repeats(
        np.vstack([model.partial_fit(np.eye(2, N_UNITS)).h_samples_ for _ in range(3)])
    )
