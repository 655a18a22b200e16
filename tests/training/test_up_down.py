"""What fine-tuning learns, on a deep net that is small enough to enumerate."""

import numpy as np
import pytest
from scipy.special import softmax

import boltzcore as bc
from rbm_oracle import Bernoulli, class_scores
from stats import assert_distribution, binary_states, state_index

V, H = binary_states(6), binary_states(4)
rng = np.random.default_rng(0)
Y = rng.integers(2, size=2000)
X = np.array([[1, 1, 1, 0, 0, 0], [0, 0, 1, 1, 1, 1]])[Y] ^ (rng.random((2000, 6)) < 0.1)


def oracle_of(network):
    (block,) = network.blocks
    return Bernoulli(block.weights[:, :4].T, block.bias, network.hidden_bias[:4])


def law_of(means, states):
    return np.where(states, means[:, None], 1 - means[:, None]).prod(axis=2)


class Net:
    """The laws of a fitted net: p(h, y) of its top, p(v | h) downwards and q(h | v) upwards."""

    def __init__(self, **settings):
        self.model = bc.DBNClassifier((4, 5), batch_size=20, learning_rate=0.3, random_state=0)
        self.model.set_params(
            layer_params=[{"n_iter": 0}, {"n_iter": 1, "objective": "generative"}]
        )
        bottom, top = self.model.set_params(**settings).fit(X, Y).layers_
        tuning, recognition = self.model._progress.fine_tuning, bottom._rbm.network
        self.top = softmax(class_scores(top, H))
        self.down = oracle_of(tuning.generative[0] if tuning else recognition).cell_probabilities(H)
        self.up = law_of(oracle_of(recognition).hidden(V), H)

    def log_likelihood(self):
        return np.log((self.down.T @ self.top)[state_index(X), Y]).mean()

    def recognition_error(self):
        """The divergence of q(h | v) from the generative model's own p(h | v), on its samples."""
        joint = self.down.T * self.top.sum(axis=1)
        return np.sum(joint * np.log(joint / joint.sum(axis=1, keepdims=True) / self.up))


@pytest.fixture(scope="module")
def tuned():
    return Net(fine_tune=True, n_fine_tune_iter=150)


def test_it_learns_the_joint_law_that_an_untrained_bottom_layer_hides(tuned):
    entropy = np.log(2) - 6 * (0.1 * np.log(0.1) + 0.9 * np.log(0.9))
    before, after = Net().log_likelihood(), tuned.log_likelihood()
    assert before < -entropy - 1.5
    assert after > (before - entropy) / 2  # more than half the way to the truth


def test_the_recognition_weights_learn_to_invert_the_generative_ones(tuned):
    joint = tuned.down.T * tuned.top.sum(axis=1)
    information = np.sum(joint * np.log(tuned.down.T / joint.sum(axis=1, keepdims=True)))
    assert tuned.recognition_error() < information / 4  # the least for a q that ignores v


def test_samples_come_down_through_the_generative_weights(tuned):
    samples = tuned.model.sample(10_000, y=1, n_sweeps=100)
    assert_distribution(state_index(samples), tuned.top[:, 1] @ tuned.down / tuned.top[:, 1].sum())
