import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import boltzcore as bc

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

GREY = np.pad(load_digits().images[:90], ((0, 0), (2, 2), (2, 3)))
HUES = np.arange(90) % 3
COLOURS = np.array([[15, 3, 3], [3, 15, 3], [3, 3, 15]])[HUES, None, None]  # equally bright
IMAGES = (GREY[..., None] * COLOURS).astype("u1")
NOISE = np.random.default_rng(0).normal(0, 2, IMAGES.shape)


@pytest.fixture(scope="module")
def fitted():
    return bc.WhatWhereEncoder(9, grid=3, random_state=0).fit(IMAGES)


@pytest.mark.parametrize(
    "X",
    [IMAGES, 255 - IMAGES, IMAGES + np.array([9, 90, 40]) + NOISE, 10 * COLOURS + NOISE],
    ids=["on black", "on white", "on noisy green", "no object"],
)
def test_classes_that_differ_only_in_hue(X, fitted):
    model = make_pipeline(clone(fitted), LogisticRegression()).fit(X[:45], HUES[:45])
    assert model.score(X[45:], HUES[45:]) == 1


def test_shapes_drawings_and_saving(fitted, tmp_path):
    assert (fitted.image_shape_, fitted.n_features_in_) == ((12, 13, 3), 12 * 13 * 3)
    assert fitted.filters_.shape == (9, 5, 5, 3)
    np.testing.assert_allclose(np.linalg.norm(fitted.filters_.reshape(9, -1), axis=1), 1, 1e-6)
    codes = fitted.transform(IMAGES)
    assert codes.shape == (90, len(fitted.get_feature_names_out())) == (90, 81)
    drawn = fitted.inverse_transform(codes)
    assert drawn.shape == IMAGES.shape
    np.testing.assert_array_equal(drawn.sum(axis=(1, 2)).argmax(axis=1), HUES)
    fitted.save(tmp_path / "encoder")
    assert (bc.load(tmp_path / "encoder").transform(IMAGES) != codes).nnz == 0


def test_filters_have_the_layout_of_the_images():
    X = np.zeros((1, 5, 5, 3))
    X[0, 2, 2], X[0, 2, 3], X[0, 3, 2], X[0, 3, 3] = np.arange(20.0, 32).reshape(4, 3)
    filters = bc.WhatWhereEncoder(9, window=2, random_state=0).fit(X).filters_
    block = X[0, 2:4, 2:4] / np.linalg.norm(X)
    assert any(np.allclose(f, block) for f in filters)


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X / 256,
        lambda X: np.moveaxis(np.moveaxis(X, 3, 1).copy(), 1, 3),
        lambda X: X.reshape(90, -1),
        lambda X: pd.DataFrame(X.reshape(90, -1)),
        lambda X: sp.csr_array(X.reshape(90, -1)),
    ],
)
def test_the_container_changes_nothing(convert, fitted):
    encoder = clone(fitted).set_params(image_shape=(12, 13, 3), n_threads=3).fit(convert(IMAGES))
    np.testing.assert_array_equal(encoder.filters_, fitted.filters_, strict=True)
    assert (encoder.transform(convert(IMAGES)) != fitted.transform(IMAGES)).nnz == 0


def test_one_channel_is_grey(fitted):
    grey, single = clone(fitted).fit(GREY), clone(fitted).fit(GREY[..., None])
    assert (grey.filters_.shape, grey.image_shape_) == ((9, 5, 5), (12, 13))
    np.testing.assert_array_equal(single.filters_, grey.filters_[..., None], strict=True)
    assert (single.transform(GREY) != grey.transform(GREY[..., None])).nnz == 0
    with pytest.raises(ValueError, match="channels must be 1, not 3"):
        grey.transform(IMAGES)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (GREY, "channels must be 3, not 1"),
        (np.ones((2, 12, 13, 4)), "channels must be 3, not 4"),
        (np.moveaxis(IMAGES, 3, 1), r"channels last.*np.moveaxis\(X, 1, -1\)"),
        (IMAGES[0], r"X\[None\]"),
        (GREY.reshape(90, -1), r"\(n, 468\)"),
    ],
)
def test_images_unlike_those_of_the_fit(X, message, fitted):
    with pytest.raises(ValueError, match=message):
        fitted.transform(X)


def test_grey_filters_on_a_colour_encoder(fitted):
    encoder = clone(fitted).fit(IMAGES[:9])
    encoder.filters_ = encoder.filters_[..., 0]
    with pytest.raises(ValueError, match=r"filters_ must have shape \(.*, 3\)"):
        encoder.inverse_transform(np.ones((1, 81)))


@pytest.mark.parametrize(
    ("shape", "read_as"),
    [((24, 24, 3), (24, 3)), ((24, 30, 4), (30, 4)), ((24, 24, 1), (24, 1)), ((25, 25), (5, 5))],
)
def test_one_image_without_an_axis_for_the_stack_gives_a_warning(shape, read_as):
    X = np.random.default_rng(0).random(shape)
    encoder = bc.WhatWhereEncoder(2, window=2, background="zero", random_state=0)
    with pytest.warns(UserWarning, match=r"is read as 2\d .* pass X\[None\]") as caught:
        encoder.fit_transform(X)
    assert len(caught) == 1 and encoder.image_shape_ == read_as
    assert encoder.fit_transform(X[None]).shape[0] == 1
    assert encoder.set_params(image_shape=read_as).fit_transform(X).shape[0] == len(X)
