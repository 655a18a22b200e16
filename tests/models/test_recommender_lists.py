"""The recommender's lists: from ratings and clicks, for known users and from histories."""

import pickle
import tracemalloc
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

import boltzcore as bc
import every_model as every
from boltzcore._models import click_training
from write_fixtures import FIXTURES

pytestmark = pytest.mark.filterwarnings("error")

WIDE, TALL = (60, 150), (150, 60)  # users and items; the RBM of the clicks has the longer as rows
each_shape = pytest.mark.parametrize("shape", [WIDE, TALL])
each_axis = pytest.mark.parametrize("axis", ["item", "user"])
each_order = pytest.mark.parametrize("by", ["rating", "relevance"])


def tastes(shape):
    """Ids fall in three groups, by their remainder. Users love the items of their own group, choose
    those of the next as often and hate them, and seldom choose the rest, which they find good."""
    gaps = (np.arange(shape[1]) - np.arange(shape[0])[:, None]) % 3
    is_rated = np.random.default_rng(0).random(shape) < np.array([0.5, 0.5, 0.03])[gaps]
    return np.argwhere(is_rated), np.array([5.0, 1.0, 3.0])[gaps[is_rated]]


@cache
def rated(shape=WIDE, axis="item"):
    return bc.RBMRecommender(8, axis=axis, n_iter=120, random_state=0).fit(*tastes(shape))


@cache
def clicked(shape=WIDE):
    pairs, ratings = tastes(shape)
    return bc.RBMRecommender(8, n_iter=120, random_state=0).fit(pairs[ratings == 5])


def share_in_own_group(model, **options):
    lists = model.recommend_many(model.user_ids_, 3, **options)
    return np.mean(np.array(lists) % 3 == model.user_ids_[:, None] % 3)  # by chance, a third


@each_shape
def test_relevance_finds_what_users_choose_and_like(shape):
    assert share_in_own_group(rated(shape), by="relevance") > 0.9
    assert share_in_own_group(clicked(shape)) > 0.9


def test_wide_sparse_clicks_are_thinned_and_still_ranked():
    rng = np.random.default_rng(0)
    users, items = rng.integers(2400, size=30_000), 3 * rng.integers(700, size=30_000)
    model = bc.RBMRecommender(4, n_iter=15, batch_size=50, random_state=0)
    model.fit(np.column_stack([users, items + users % 3]))
    assert model.rbm_.sampler == "thinned" and share_in_own_group(model) > 0.9


def test_ratings_of_one_level_are_clicks():
    pairs, ratings = tastes(WIDE)
    model = bc.RBMRecommender(8, n_iter=120, random_state=0)
    model.fit(pairs[ratings == 5], np.ones(np.sum(ratings == 5)))
    assert every.state(model) == every.state(clicked())
    assert model.levels_.tolist() == [1] and model.predict([[0, 1], [999, 1]]).tolist() == [1, 1]
    with pytest.raises(ValueError, match=r"by='rating' needs.*use by='relevance'"):
        model.recommend(0, by="rating")


@each_axis
def test_the_default_order_is_that_of_the_expected_ratings(axis):
    model, (pairs, ratings) = rated(axis=axis), tastes(WIDE)
    one_hot = np.zeros((*WIDE, 3))
    one_hot[(*pairs.T, np.searchsorted(model.levels_, ratings))] = 1
    rows = one_hot.swapaxes(0, 1) if axis == "item" else one_hot
    rbm = model.rbm_
    inputs = rbm.transform(rows.reshape(len(rows), -1)) @ rbm.components_ + rbm.intercept_visible_
    expected = softmax(inputs.reshape(rows.shape), axis=2) @ model.levels_
    predicted = model.predict(np.argwhere(np.ones(WIDE))).reshape(WIDE)
    assert_allclose(predicted, expected.T if axis == "item" else expected, atol=1e-4)
    for user in (0, 31, 999):
        unrated = np.setdiff1d(model.item_ids_, pairs[pairs[:, 0] == user, 1])
        scores = model.predict([[user, item] for item in unrated])
        assert_array_equal(model.recommend(user, 999), unrated[np.argsort(-scores, kind="stable")])


@each_order
@pytest.mark.parametrize(("shape", "axis"), [(WIDE, "item"), (TALL, "user")])
def test_many_users_get_the_lists_of_each(shape, axis, by):
    model, pairs, users = rated(shape, axis), tastes(shape)[0], [5, 999, 0, 5, *range(30)]
    for user, items in zip(users, model.recommend_many(iter(users), 999, by=by), strict=True):
        assert_array_equal(items[:7], model.recommend(user, 7, by=by))
        assert sorted([*items, *pairs[pairs[:, 0] == user, 1]]) == list(range(shape[1]))
    assert model.recommend_many([], by=by) == []


@each_order
@pytest.mark.parametrize(("shape", "axis"), [(WIDE, "item"), (TALL, "user")])
def test_a_history_takes_the_place_of_the_fitted_ratings(shape, axis, by):
    model = rated(shape, axis)
    for group in range(3):
        loved, hated = range(group, 30, 3), range((group + 1) % 3, 30, 3)
        history = dict.fromkeys(loved, 4.5) | dict.fromkeys(hated, 1) | {999: 5}
        items = model.recommend(0, 999, by=by, history=history)
        assert np.all(items[:3] % 3 == group)
        assert sorted([*items, *loved, *hated]) == list(range(shape[1]))
        assert_array_equal(items, model.recommend("new", 999, by=by, history=history))


@each_shape
def test_a_history_may_list_items(shape):
    assert np.all(clicked(shape).recommend(None, 3, history=np.array([1, 4, 7, 4, 10])) % 3 == 1)
    as_list, as_mapping = (rated(shape).recommend(0, history=x) for x in ([1, 4], {1: 5, 4: 5}))
    assert_array_equal(as_list, as_mapping)


@each_order
def test_where_users_are_rows_their_own_history_gives_their_list(by):
    model, (pairs, ratings) = rated(TALL, "user"), tastes(TALL)
    own = dict(zip(pairs[pairs[:, 0] == 4, 1], ratings[pairs[:, 0] == 4], strict=True))
    assert_array_equal(model.recommend(4, by=by, history=own), model.recommend(4, by=by))


@each_order
@each_axis
def test_a_history_that_tells_nothing_gives_a_typical_users_list(by, axis):
    model = rated(axis=axis)
    typical = model.recommend(999, by=by)
    assert_array_equal(model.recommend(0, by=by, history={}), typical)
    with pytest.warns(UserWarning, match="saw no item of history, such as 777"):
        assert_array_equal(model.recommend(0, by=by, history=[777]), typical)


def test_a_tiny_fit_gives_no_warning():
    bc.RBMRecommender(random_state=0).fit([["a", 1], ["b", 1], ["b", 2]], [5, 4, 1])


def test_a_user_who_likes_nothing_gets_the_most_liked_items():
    pairs, ratings = [[0, 0], [1, 1], [1, 2], [2, 2], [2, 3]], [1, 5, 5, 5, 1]
    model = bc.RBMRecommender(2, n_iter=1).fit(pairs, ratings)
    assert model.recommend(0, by="relevance").tolist() == [2, 1, 3]
    assert model.recommend(0, by="relevance", history={2: 1}).tolist() == [1, 0, 3]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.recommend(0, by="score"), "by must be one of"),
        (lambda m: m.recommend(None), "user must be one id"),
        (lambda m: m.recommend(0, history={3: 10}), r"history\[3\] must be from 1 to 5.*got 10"),
        (lambda m: m.recommend(0, history={3: np.nan}), r"history\[3\] must be a finite"),
        (lambda m: m.recommend(0, history="12"), "history must be a mapping.*got '12'"),
        (lambda m: m.recommend(0, history=[(3, 5.0)]), r"got the entry \(3, 5.0\)"),
        (lambda m: m.recommend_many(3), "users must be a list of ids, got 3"),
        (lambda m: m.recommend_many(np.ones((2, 2))), r"users must.*shape \(2, 2\)"),
        (lambda m: m.recommend_many([3], 0), "n must be an integer"),
        (lambda _: clicked().recommend(0, history={3: 2}), "after a fit on clicks"),
    ],
)
def test_bad_requests(call, message):
    with pytest.raises(ValueError, match=message):
        call(rated())


@pytest.mark.parametrize(("fitted", "asked"), [(int, str), (str, int)])
@pytest.mark.parametrize(
    "call",
    [
        lambda m, right, wrong: m.recommend(wrong),
        lambda m, right, wrong: m.recommend_many([right, wrong]),
        lambda m, right, wrong: m.recommend(right, history=[right, wrong]),
        lambda m, right, wrong: m.recommend(right, history={wrong: 2}),
        lambda m, right, wrong: m.predict([[wrong, right]]),
        lambda m, right, wrong: m.score([[right, wrong]] * 2, [1, 2]),
    ],
)
def test_an_id_of_another_type_is_named(fitted, asked, call):
    model = bc.RBMRecommender(2, n_iter=1).fit(np.array([[1, 1], [2, 2]]).astype(fitted), [1, 2])
    with pytest.warns(UserWarning, match=f"the {asked.__name__} .*of type {fitted.__name__}"):
        call(model, fitted(1), asked(1))


def test_numbers_of_any_type_are_the_same_id():
    lists = rated().recommend_many([1, 1.0, np.uint8(1), np.float32(1)])
    assert_array_equal(lists, [rated().recommend(1)] * 4)


def test_play_counts_get_a_remedy_that_works():
    pairs = tastes(WIDE)[0]
    counts = np.random.default_rng(0).zipf(1.5, len(pairs))
    with pytest.warns(UserWarning, match=r"distinct values.*np.log2\(1 \+ y\).*as clicks"):
        bc.RBMRecommender(2, n_iter=1).fit(pairs, counts)
    bc.RBMRecommender(2, n_iter=1).fit(pairs, np.round(np.log2(1 + counts)))


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames_and_their_columns(library):
    frames = pytest.importorskip(library)
    frame = frames.DataFrame(
        {"user": every.PAIRS[:, 0].tolist(), "item": every.PAIRS[:, 1].tolist()}
    )
    model = every.unfitted("recommender").fit(frame, frames.Series(every.RATINGS))
    plain = every.fitted("recommender")
    assert_array_equal(model.predict(frame), plain.predict(every.PAIRS))
    assert model.item_ids_.dtype.kind == "i" and list(model.feature_names_in_) == ["user", "item"]
    assert len(model.recommend_many(frame["user"])) == len(frame)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["item", "user"]])
    for users in (["a", None], [1, None]):
        with pytest.raises(ValueError, match=r"user id.*(missing|NaN)"):
            model.fit(frames.DataFrame({"user": users, "item": [1, 2]}))


def test_a_history_in_a_pandas_series_is_ambiguous():
    with pytest.raises(ValueError, match="to_dict"):
        rated().recommend(0, history=pytest.importorskip("pandas").Series({3: 4.0}))


@each_axis
@pytest.mark.parametrize("shape", [(500, 600), (600, 500)])
def test_one_list_does_not_read_all_the_ratings(axis, shape):
    """Any array of all the ratings would show in the peak of memory."""
    rng = np.random.default_rng(0)
    pairs = np.argwhere(rng.random(shape) < 0.7)
    model = bc.RBMRecommender(1, axis=axis, n_iter=1, history_rows=0, random_state=0)
    model.fit(pairs, rng.integers(2, size=len(pairs)))
    for by in ("rating", "relevance"):
        model.recommend(0, by=by)
        tracemalloc.start()
        model.recommend(1, by=by)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < len(pairs) / 2


def assert_same_lists(model, other, orders=("rating", "relevance")):
    for by in orders:
        assert_array_equal(*(x.recommend_many(range(9), by=by) for x in (model, other)))
        assert_array_equal(*(x.recommend(0, by=by, history=[1, 4]) for x in (model, other)))


def copied(model):
    return pickle.loads(pickle.dumps(model))


def test_lists_follow_the_weights_as_they_change():
    def check(model, epoch=None):
        assert_same_lists(model, copied(model))

    model = bc.RBMRecommender(4, n_iter=3, random_state=0).fit(*tastes(WIDE), callback=check)
    model.rbm_.components_ = model.rbm_.components_[::-1]
    check(model)
    model.rbm_.components_[:] *= -3
    check(model)
    model.rbm_.intercept_visible_ = -model.rbm_.intercept_visible_
    check(model)


def test_a_saved_model_gives_the_same_lists(tmp_path):
    for model, orders in [(rated(), ["rating", "relevance"]), (clicked(TALL), ["auto"])]:
        model.save(tmp_path / "model")
        assert_same_lists(bc.load(tmp_path / "model"), model, orders)


def test_a_model_of_release_1_0_0_says_that_it_has_only_popularity():
    model = bc.load(FIXTURES / "1.0.0/recommender.safetensors")
    assert len(model.recommend("new", history={0: 2.5})) == 4
    with pytest.warns(UserWarning, match="not learned relevance.*fit it again"):
        lists = model.recommend("new", by="relevance")
    assert_array_equal(lists, every.fitted("recommender").recommend("new", by="relevance"))


@pytest.fixture
def short_trials(monkeypatch):
    monkeypatch.setattr(click_training, "LEAST_STEPS", 4)
    monkeypatch.setattr(click_training, "DECAY_STEPS", 0.1)
    monkeypatch.setattr(click_training, "MOST_STEPS", 64)


@pytest.mark.usefixtures("short_trials")
def test_trials_go_on_while_held_out_clicks_gain(monkeypatch):
    def n_epochs(score_of, **arguments):
        monkeypatch.setattr(click_training._HeldOut, "score", lambda _, rbm: score_of(rbm.n_iter))
        model = bc.RBMRecommender(2, batch_size=50, random_state=0, **arguments)
        return model.fit(tastes(WIDE)[0]).rbm_.n_iter_

    assert n_epochs(lambda n: -(np.log(n / 11) ** 2)) == 11
    assert n_epochs(lambda n: -n) == 2 and n_epochs(lambda n: n) == 32
    assert n_epochs(lambda n: -n, n_iter=9) == 9


@pytest.mark.usefixtures("short_trials")
@pytest.mark.parametrize("has_ratings", [True, False])
def test_a_fit_with_trials_ignores_threads_and_interruptions(has_ratings, tmp_path, monkeypatch):
    data, path = tastes(WIDE)[: 1 + has_ratings], tmp_path / "model"

    def fit(n_threads=1, **options):
        epochs, model = [], bc.RBMRecommender(2, n_iter=8, n_threads=n_threads, random_state=0)
        return model.fit(*data, callback=lambda _, k: epochs.append(k), **options), epochs

    unbroken, epochs = fit()
    assert epochs == list(range(8)) and unbroken.rbm_.n_iter_ == 8
    assert_same_lists(fit(3)[0], unbroken, ["auto", "relevance"])
    save = bc.RBMRecommender.save
    for n_saves in (1, 4):  # before the trials, and amid the epochs on the clicks
        left = list(range(n_saves))

        def interrupted(model, path, left=left):
            save(model, path)
            if not left.pop():
                raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(bc.RBMRecommender, "save", interrupted)
            fit(checkpoint=path)
        resumed, epochs = fit(checkpoint=path)
        assert epochs == list(range(n_saves - 1, 8))
        assert every.state(resumed) == every.state(unbroken)


def test_users_and_items_in_each_others_place_give_a_warning():
    pairs = pd.DataFrame({"user": range(10), "item": range(100, 110)})
    model = bc.RBMRecommender(2, n_iter=1).fit(pairs.to_numpy(), [1, 5] * 5)
    with pytest.warns(UserWarning, match="the fit saw no (user|item) of the (first|second) column"):
        model.predict(pairs.to_numpy()[:, ::-1])
    with pytest.warns(UserWarning, match="the fit saw no user of users, such as 100"):
        model.recommend_many(pairs["item"])
    with pytest.raises(ValueError, match=r"got a DataFrame: pass dict\(zip"):
        model.recommend(None, history=pairs)
    with pytest.warns(UserWarning, match="the first counts as the user"):
        model.fit(pairs[["item", "user"]])
