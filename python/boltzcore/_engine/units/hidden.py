"""Hidden units are 0 or 1. All that Python knows of their law is here."""

import numpy as np


def log_normalizer(inputs: np.ndarray) -> np.ndarray:
    """``log sum_h exp(h . input)`` for each row."""
    return np.logaddexp(0, inputs).sum(axis=1)


def sample(means: np.ndarray, seed: int) -> np.ndarray:
    """Replaces means by samples, in place."""
    uniform = np.random.default_rng(seed).random(means.shape, np.float32)
    return np.less(uniform, means, out=means)
