import io

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

import boltzcore as bc

pyplot = pytest.importorskip("matplotlib.pyplot")
pyplot.switch_backend("agg")
plot = pytest.importorskip("boltzcore.plot")

IMAGES = np.arange(30.0).reshape(5, 2, 3)


class Fitted(BaseEstimator):
    def fit(self, **attributes):
        vars(self).update(attributes)
        return self


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def picture(ax):
    return ax.images[0].get_array()


@pytest.mark.parametrize("X", [IMAGES, IMAGES.reshape(5, 6), sp.coo_array(IMAGES.reshape(5, 6))])
def test_images_are_tiled_in_reading_order(X):
    ax = pyplot.subplots()[1]
    assert plot.images(X, image_shape=(2, 3), n_columns=3, max_images=4, ax=ax) is ax
    assert (picture(ax).shape, picture(ax).count()) == ((7, 13), 24)
    np.testing.assert_array_equal(picture(ax)[1:3, 5:8], IMAGES[1])
    np.testing.assert_array_equal(picture(ax)[4:6, 1:4], IMAGES[3])


def test_filters_of_each_kind_of_model_are_scaled_one_by_one():
    weights = np.array([[1.0, -4, 0, 2], [0, 0, 0, 0], [0.1, 0, 0, 0]])
    rbm = Fitted().fit(components_=weights)
    for model in (
        rbm,
        Fitted().fit(filters_=weights.reshape(3, 2, 2)),
        Fitted().fit(layers_=[rbm]),
    ):
        top_row = picture(plot.filters(model))[1].compressed()
        np.testing.assert_array_equal(top_row, [0.25, -1, 0, 0, 1, 0])


def test_reconstructions_have_a_label_and_a_scale_for_each_row():
    ax = plot.reconstructions({"given": 255 * IMAGES, "restored": IMAGES - 1}, max_images=3)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["given", "restored"]
    assert list(ax.get_yticks()) == [1.5, 4.5]
    np.testing.assert_allclose(picture(ax)[1:3].compressed(), picture(ax)[4:6].compressed())
    ax.figure.savefig(io.BytesIO())


@pytest.mark.parametrize("channels", [3, 4])
def test_colour_images_and_filters_keep_their_colours(channels):
    X = np.zeros((2, 5, 6, channels), np.uint8)
    X[0, ..., 0], X[1, ..., 2] = 200, 100
    flat = plot.images(X.reshape(2, -1), image_shape=X.shape[1:])
    for ax in (plot.images(X), flat, plot.reconstructions({"given": X})):
        assert picture(ax)[1, [1, 8]].tolist() == [[1, 0, 0], [0, 0, 0.5]]
    ax = plot.filters(Fitted().fit(filters_=X * [1, 1, -1, 1][:channels]))
    assert picture(ax)[1, [1, 8]].tolist() == [[1, 0.5, 0.5], [0.5, 0.5, 0]]
    ax.figure.savefig(io.BytesIO())


@pytest.mark.parametrize("channels", [1, 2, 5])
def test_other_channels_are_drawn_side_by_side(channels):
    X = np.random.default_rng(0).random((1, 6, 3, channels), np.float32)
    np.testing.assert_array_equal(
        picture(plot.images(X))[1:-1, 1:-1], np.hstack(np.moveaxis(X[0], 2, 0))
    )


def test_learning_curves():
    model = Fitted().fit(history_={"pseudo_likelihood": [-3, -2], "seconds": [5, 6]})
    assert plot.learning_curves(model).lines[0].get_xydata().tolist() == [[1, -3], [2, -2]]
    ax = plot.learning_curves({"CD": model, 0.1: model}, "seconds")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["CD", "0.1"]
    assert (ax.get_ylabel(), list(ax.lines[1].get_ydata())) == ("seconds", [5, 6])


@pytest.mark.parametrize(
    ("energies", "traces"),
    [([3, 1], [[3, 1]]), (np.eye(2), [[1, 0], [0, 1]]), ([[3, 1], [2]], [[3, 1], [2]])],
)
def test_energy_traces(energies, traces):
    ax = plot.energy_traces(energies, labels="ab"[: len(traces)])
    assert [list(line.get_ydata()) for line in ax.lines] == traces
    assert len(ax.get_legend().get_texts()) == len(traces)


def test_bad_arguments_are_named_and_open_no_figure():
    for call, message in [
        (lambda: plot.images(np.ones((2, 6))), "image_shape"),
        (lambda: plot.images(IMAGES, n_columns=0), "n_columns"),
        (lambda: plot.reconstructions(IMAGES), "dict"),
        (lambda: plot.reconstructions({"a": IMAGES, "b": IMAGES[:2]}), "one shape"),
        (lambda: plot.learning_curves(Fitted().fit(history_={"seconds": []})), "'seconds'"),
        (lambda: plot.energy_traces([1, 2], labels=["a", "b"]), "labels"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(NotFittedError):
        plot.filters(bc.WhatWhereEncoder())
    assert not pyplot.get_fignums()


def test_a_diagnosis_shows_the_data_beside_the_samples():
    X = np.random.default_rng(0).random((50, 4)) < [0.1, 0.3, 0.6, 0.9]
    diagnosis = bc.BernoulliRBM(2, n_iter=1).fit(X).diagnose(X, n_samples=20, n_sweeps=2)
    means, covariances, _, components = plot.diagnosis(diagnosis)
    assert np.allclose(means.lines[0].get_xdata(), X.mean(axis=0))
    assert len(covariances.lines[0].get_xdata()) == 6
    assert [len(line.get_xdata()) for line in components.lines] == [50, 20]
    with pytest.raises(ValueError, match="diagnosis must come from diagnose"):
        plot.diagnosis(X)


def mirrored(entries, n_sites=8):
    matrix = np.zeros((n_sites, n_sites))
    for (i, j), value in entries.items():
        matrix[i, j] = matrix[j, i] = value
    return matrix


SCORES = mirrored({(0, 4): 9, (0, 5): 3, (1, 7): 2, (2, 7): 1, (0, 7): -5})


def test_contacts_are_the_best_distant_pairs_on_both_sides():
    ax = pyplot.subplots()[1]
    assert plot.contacts(SCORES, n_contacts=2, ax=ax) is ax
    assert ax.lines[0].get_xydata().tolist() == [[0, 5], [1, 7], [5, 0], [7, 1]]
    nearer = plot.contacts(SCORES.astype(np.float32), min_separation=4).lines[0].get_xydata()
    assert (len(nearer), nearer[0].tolist()) == (2 * 8, [0, 4])
    assert plot.contacts(SCORES).get_title() == "6 best pairs"  # all that are 5 sites apart


@pytest.mark.parametrize("dtype", [bool, int])
def test_true_contacts_tell_right_from_wrong(dtype):
    truth = mirrored({(0, 4): 1, (0, 5): 1, (2, 7): 1}).astype(dtype)
    ax = plot.contacts(SCORES, n_contacts=3, truth=truth)
    right, wrong = ax.lines
    assert right.get_xydata().tolist() == [[0, 5], [2, 7], [5, 0], [7, 2]]
    assert wrong.get_xydata().tolist() == [[1, 7], [7, 1]]
    assert right.get_marker() != wrong.get_marker() and right.get_color() != wrong.get_color()
    assert ax.get_title() == "3 best pairs: precision 66.7%"
    np.testing.assert_array_equal(picture(ax), truth)
    ax.figure.savefig(io.BytesIO())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scores": SCORES[:3]}, r"scores must .*got ndarray of shape \(3, 8\)"),
        ({"scores": sp.csr_array(SCORES)}, "scores must be a dense .*csr_array"),
        ({"scores": np.triu(SCORES)}, r"scores must be symmetric, got 9 at \[0, 4\] and 0 at"),
        ({"scores": mirrored({(1, 2): np.nan})}, r"scores must be finite, got nan at \[1, 2\]"),
        ({"n_contacts": 7}, "n_contacts must be an integer from 1 to 6, got 7"),
        ({"min_separation": 8}, "min_separation must be an integer from 1 to 7, got 8"),
        ({"truth": np.eye(7, dtype=bool)}, r"truth must .*\(8, 8\), got \(7, 7\)"),
        ({"truth": mirrored({(0, 1): 3.8})}, "truth must be boolean, got the value 3.8.*distances"),
    ],
)
def test_bad_contacts_are_named_and_open_no_figure(arguments, message):
    with pytest.raises(ValueError, match=message):
        plot.contacts(**{"scores": SCORES, **arguments})
    assert not pyplot.get_fignums()
