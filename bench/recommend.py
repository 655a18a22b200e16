"""RBMRecommender's lists beside those of popularity and of EASE (Steck 2019)."""

import statistics
import time
from functools import partial

import numpy as np
import scipy.sparse as sp
from sklearn.metrics import root_mean_squared_error

import boltzcore as bc
from bench._harness import run_by_name
from bench._workloads import data_home

N, LIKED, SEEDS = 10, 4, range(5)
EASE_PENALTIES = 10, 30, 100, 300, 1000


def movielens():
    """Pairs numbered from 0, their ratings, and a mask of the test part."""
    X, y = bc.datasets.load_movielens(data_home() / "ml-latest-small")
    pairs = np.column_stack([np.unique(ids, return_inverse=True)[1] for ids in X.T])
    return pairs, y, np.arange(len(y)) % 10 == 9


def synthetic(n_users, n_items, n_clicks, n_tastes=20):
    """Each user clicks the items that best suit a random taste, give or take noise and fame."""
    rng = np.random.default_rng(1)
    tastes, traits = rng.normal(size=(n_users, n_tastes)), rng.normal(size=(n_tastes, n_items))
    appeal = 1.5 * tastes @ traits / n_tastes**0.5 + rng.normal(size=n_items)
    ranks = np.argsort(np.argsort(-appeal - rng.gumbel(size=appeal.shape)))
    return np.argwhere(ranks < 2 + rng.exponential(n_clicks, (n_users, 1)))


def ndcg(lists_for, wanted):
    """NDCG@10 over the users of the pairs `wanted`. `lists_for` gives the lists of some users."""
    discounts, users = 1 / np.log2(2 + np.arange(N)), np.unique(wanted[:, 0])
    scores = []
    for user, items in zip(users, lists_for(users), strict=True):
        own = wanted[wanted[:, 0] == user, 1]
        scores.append(np.isin(items, own) @ discounts[: len(items)] / discounts[: len(own)].sum())
    return np.mean(scores)


def lists_by(scores, seen):
    best = np.argsort(np.where(seen, np.inf, -scores), axis=1, kind="stable")[:, :N]
    return lambda users: best[users]


def ease(clicks, penalty):
    """Predicts each item's column by ridge regression on all the others. The hat matrix of the
    items is clicks' @ solved, so only the shorter side's Gram matrix need be inverted."""
    if clicks.shape[0] < clicks.shape[1]:
        solved = np.linalg.solve(clicks @ clicks.T + penalty * np.eye(len(clicks)), clicks)
    else:
        solved = np.linalg.solve(clicks.T @ clicks + penalty * np.eye(clicks.shape[1]), clicks.T).T
    leverages = np.sum(clicks * solved, axis=0)
    return (clicks - penalty * solved - clicks * leverages) / (1 - leverages)


def baselines(pairs, values, wanted, shape, left_out=None):
    """EASE gets the penalty that is best on the test part, which can only flatter it."""
    clicks = sp.coo_array((values, pairs.T), shape).toarray()
    seen = marked(pairs if left_out is None else left_out, shape)
    popular = ndcg(lists_by(clicks.sum(axis=0), seen), wanted)
    best = max(ndcg(lists_by(ease(clicks, x), seen), wanted) for x in EASE_PENALTIES)
    return f"popularity {popular:.3f}, EASE {best:.3f}"


def marked(pairs, shape):
    return sp.coo_array((np.ones(len(pairs), bool), pairs.T), shape).toarray()


def relevance(pairs, ratings, wanted, left_out=None):
    """`left_out` marks more pairs to drop from the lists."""

    def lists_for(model, users):
        if left_out is None:
            return model.recommend_many(users, N, by="relevance")
        whole = model.recommend_many(users, left_out.shape[1], by="relevance")
        return [items[~left_out[user, items]][:N] for user, items in zip(users, whole, strict=True)]

    models = (bc.RBMRecommender(random_state=seed).fit(pairs, ratings) for seed in SEEDS)
    scores = [ndcg(partial(lists_for, model), wanted) for model in models]
    return f"RBM {np.mean(scores):.3f} ({min(scores):.3f} to {max(scores):.3f})"


def lists():
    pairs, y, is_test = movielens()
    wanted, shape = pairs[is_test & (y >= LIKED)], pairs.max(axis=0) + 1
    X, y = pairs[~is_test], y[~is_test]
    liked, halves = X[y >= LIKED], np.where(y >= LIKED, 1, 0.5)
    yield f"ratings: {baselines(X, halves, wanted, shape)}, {relevance(X, y, wanted)}"
    for name, clicks in {"all pairs": X, "liked pairs": liked}.items():
        others = baselines(clicks, np.ones(len(clicks)), wanted, shape)
        yield f"{name} as clicks: {others}, {relevance(clicks, None, wanted)}"
    others = baselines(liked, np.ones(len(liked)), wanted, shape, X)
    yield f"without any rated film: {others}, {relevance(liked, None, wanted, marked(X, shape))}"
    model = bc.RBMRecommender(random_state=0).fit(X, y)
    yield f"by='rating': {ndcg(model.recommend_many, wanted):.3f}"


def other_shapes():
    pairs = movielens()[0]
    sets = {
        "a quarter of the users": pairs[pairs[:, 0] % 4 == 0],
        "a tenth of the pairs": pairs[::10],
        "users and films swapped": pairs[:, ::-1],
        "synthetic, many users": synthetic(5000, 1500, 40),
        "synthetic, few items": synthetic(500, 100, 10),
    }
    for name, clicks in sets.items():
        clicks = np.column_stack([np.unique(ids, return_inverse=True)[1] for ids in clicks.T])
        is_test, shape = np.random.default_rng(0).random(len(clicks)) < 0.1, clicks.max(axis=0) + 1
        X, wanted = clicks[~is_test], clicks[is_test]
        others = baselines(X, np.ones(len(X)), wanted, shape)
        yield f"{name}, {shape}, {len(X)} clicks: {others}, {relevance(X, None, wanted)}"


def new_users():
    """Every fifth user is in the fit, or else gives the same ratings as a history."""
    pairs, y, is_test = movielens()
    is_new = pairs[:, 0] % 5 == 0
    wanted = pairs[is_test & is_new & (y >= LIKED)]
    whole, without = (
        bc.RBMRecommender(random_state=0).fit(pairs[rows], y[rows])
        for rows in (~is_test, ~is_test & ~is_new)
    )

    def from_history(user):
        own = ~is_test & (pairs[:, 0] == user)
        history = dict(zip(pairs[own, 1], y[own], strict=True))
        return without.recommend(user, by="relevance", history=history)

    known = ndcg(lambda users: whole.recommend_many(users, by="relevance"), wanted)
    yield f"in the fit {known:.3f}, by history {ndcg(lambda x: map(from_history, x), wanted):.3f}"


def median_seconds(call, *arguments, **keywords):
    def once():
        start = time.perf_counter()
        call(*arguments, **keywords)
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(5))


def speed():
    pairs, y, is_test = movielens()
    model, X = bc.RBMRecommender(random_state=0), pairs[~is_test]
    yield f"fit on clicks {median_seconds(model.fit, X):.1f} s"
    yield f"fit on ratings {median_seconds(model.fit, X, y[~is_test]):.1f} s"
    yield f"RMSE {root_mean_squared_error(y[is_test], model.predict(pairs[is_test])):.4f}"
    rng = np.random.default_rng(0)
    many = rng.integers(0, [20_000, 10_000], (2_000_000, 2))
    large = bc.RBMRecommender(n_iter=1, random_state=0).fit(many, rng.integers(1, 6, len(many)))
    for by in ("rating", "relevance"):
        everyone = median_seconds(model.recommend_many, model.user_ids_, by=by)
        history = median_seconds(model.recommend, None, by=by, history=range(100))
        one = median_seconds(large.recommend, 0, by=by)
        yield (
            f"by {by}: all users {1e3 * everyone:.0f} ms, a history {1e3 * history:.1f} ms, "
            f"one user among 2 million ratings {1e3 * one:.1f} ms"
        )


if __name__ == "__main__":
    run_by_name(__doc__, lists, other_shapes, new_users, speed)
