"""The core's scores and lists against NumPy."""

import signal

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from boltzcore._engine.network import padded_copy
from boltzcore._models.scoring import Scoring, Side


def random_scoring(n_users, n_items, n_hidden, user_levels=1, item_levels=1, scale=1.0):
    rng = np.random.default_rng(0)

    def side(*shape):
        vectors = rng.normal(0, scale / n_hidden**0.25, (*shape, n_hidden))
        return Side(padded_copy(vectors), rng.normal(size=shape).astype(np.float32))

    levels = np.sort(rng.random(max(user_levels, item_levels), np.float32))
    return Scoring(side(n_users, user_levels), side(n_items, item_levels), levels)


def oracle(scoring):
    users, items, levels = scoring
    inputs = np.einsum("ukh,ikh->uik", users.vectors.astype(float), items.vectors.astype(float))
    inputs = inputs + users.bias[:, None] + items.bias
    return inputs[..., 0] if len(levels) == 1 else softmax(inputs, axis=2) @ levels


def all_scores(scoring, n_threads=1):
    shape = len(scoring.users.bias), len(scoring.items.bias)
    return scoring.scores(*np.indices(shape).reshape(2, -1), n_threads).reshape(shape)


def nothing_seen(scoring):
    return sp.csr_array((len(scoring.users.bias), len(scoring.items.bias)), dtype=bool)


@pytest.mark.parametrize("levels", [(1, 1), (5, 1), (1, 3)])
@pytest.mark.parametrize("sizes", [(1, 1, 1), (7, 33, 9), (9, 17, 33), (33, 130, 70)])
def test_scores_and_lists(sizes, levels):
    scoring = random_scoring(*sizes, *levels)
    scores = all_scores(scoring)
    assert_allclose(scores, oracle(scoring), atol=1e-5)
    seen = np.random.default_rng(1).random(scores.shape) < np.linspace(0, 1, len(scores))[:, None]
    orders = np.argsort(-scores, axis=1, kind="stable")
    for n_threads, n in [(1, 1), (2, 10), (5, 1000)]:
        assert_array_equal(all_scores(scoring, n_threads), scores)
        lists = scoring.best_items(sp.csr_array(seen), n, n_threads)
        for found, order, own in zip(lists, orders, seen, strict=True):
            assert_array_equal(found, order[~own[order]][:n])


def test_huge_inputs_do_not_overflow():
    scoring = random_scoring(3, 20, 4, item_levels=4, scale=30)
    assert_allclose(all_scores(scoring), oracle(scoring), atol=1e-3)


def test_equal_items_come_in_the_order_of_their_numbers():
    scoring = random_scoring(3, 1, 40, user_levels=3)
    scoring = scoring._replace(items=scoring.items.take(np.zeros(50, int)))
    assert_array_equal(scoring.best_items(nothing_seen(scoring), 40, 1), [np.arange(40)] * 3)


@pytest.mark.parametrize("level", [0, 2])
def test_a_weight_that_is_nan_is_refused(level):
    scoring = random_scoring(2, 30, 4, item_levels=3)
    scoring.items.vectors[20, level, 1] = np.nan
    with pytest.raises(ValueError, match="not finite"):
        scoring.best_items(nothing_seen(scoring), 2, 1)


def test_indices_and_shapes_are_checked():
    scoring = random_scoring(2, 3, 4, user_levels=2)
    for user, item in [(2, 0), (-1, 0), (0, 3), (0, -1)]:
        with pytest.raises(ValueError, match="must be from 0 to"):
            scoring.scores(np.array([user]), np.array([item]), 1)
    with pytest.raises(ValueError, match="a column for each item"):
        scoring.best_items(sp.csr_array((2, 4)), 1, 1)
    for change in [
        {"levels": np.ones(3, np.float32)},
        {"items": random_scoring(2, 3, 100).items},
        {"items": scoring.items._replace(bias=scoring.users.bias)},
    ]:
        with pytest.raises(ValueError, match="must"):
            scoring._replace(**change).best_items(nothing_seen(scoring), 1, 1)


def test_a_signal_stops_a_long_call():
    many = Side.of_biases(np.zeros(300_000))  # minutes of work
    scoring = Scoring(many, many)
    seen, before = nothing_seen(scoring), signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt) as caught:
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            scoring.best_items(seen, 1, 1)
    finally:
        signal.signal(signal.SIGALRM, before)
    assert "best_items" in [entry.name for entry in caught.traceback]
