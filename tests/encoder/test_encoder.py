import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import boltzcore as bc
import encoder_oracle
from boltzcore import _core

DIGITS = load_digits()


def with_filters(filters, image_shape, **params):
    encoder = bc.WhatWhereEncoder(len(filters), window=filters.shape[1], **params)
    encoder.filters_ = np.array([f / np.linalg.norm(f) for f in filters], "f4")
    encoder.image_shape_, encoder.n_features_in_ = image_shape, np.prod(image_shape)
    return encoder


def assert_same_codes(actual, expected):
    assert actual.shape == expected.shape
    np.testing.assert_array_equal(actual.indptr, expected.indptr)
    np.testing.assert_array_equal(actual.indices, expected.indices)
    np.testing.assert_array_equal(actual.data, expected.data, strict=True)


@pytest.fixture(scope="module")
def fitted():
    return bc.WhatWhereEncoder(7, grid=5, random_state=0).fit(DIGITS.images[:100])


@pytest.mark.filterwarnings("ignore:.*(background|border)")
@pytest.mark.parametrize(("background", "min_contrast"), [("zero", 0), ("border", 0.45)])
@pytest.mark.parametrize("one_per_cell", [False, True])
@pytest.mark.parametrize(
    ("mode", "threshold"), [("absolute", 0.3), ("absolute", -1), ("quantile", 0.6), ("quantile", 0)]
)
@pytest.mark.parametrize(
    ("shape", "window", "n_filters", "grid"),
    [
        ((1, 1), 3, 2, 1),
        ((1, 33), 5, 7, 4),
        ((17, 1), 2, 1, 3),
        ((7, 9), 4, 33, 18),
        ((3, 4), 9, 6, 2),
        ((28, 28), 5, 30, 18),
        ((13, 40), 7, 13, 50),
        ((1, 1, 3), 2, 3, 2),
        ((7, 9, 1), 3, 4, 5),
        ((9, 17, 3), 5, 11, 6),
        ((6, 33, 7), 4, 6, 9),
    ],
)
def test_transform_matches_the_oracle(
    shape, window, n_filters, grid, mode, threshold, one_per_cell, background, min_contrast
):
    rng = np.random.default_rng(0)
    ink = np.linspace(0, 1, 24).reshape(-1, *[1] * len(shape)) ** 3
    images = (rng.normal(1, 1, (24, *shape)) * (rng.random((24, *shape)) < ink)).astype("f4")
    params = dict(grid=grid, threshold=threshold, threshold_mode=mode, one_per_cell=one_per_cell)
    if background == "border":
        params |= dict(background=background, min_contrast=min_contrast)
        images[::2] += rng.normal(0, 2, (12, 1, 1, *shape[2:])).astype("f4")
    filters = rng.normal(0.2, 1, (n_filters, window, window, *shape[2:]))
    encoder = with_filters(filters, shape, **params)
    codes = encoder.transform(images)
    assert isinstance(codes, sp.csr_array) and codes.indices.dtype == np.int32

    # Rounding may settle a near tie either way. Leave out the images whose code it can change.
    def oracle(rounding):
        noisy = images * (1 + rounding * rng.standard_normal(images.shape))
        return encoder_oracle.encode(noisy, encoder.filters_.astype("f8"), **params)

    expected = oracle(0)
    stable = np.flatnonzero(sum(oracle(1e-5) != expected for _ in range(8)).sum(axis=1) == 0)
    assert len(stable) >= 12
    assert_same_codes(codes[stable], expected[stable])


def test_a_code_worked_by_hand():
    # Dots at (1, 1), (1, 7) and (9, 4) have their centre at (11/3, 4), and a radius of 16/3.
    image = np.zeros((1, 11, 9))
    image[0, [1, 1, 9], [1, 7, 4]] = 3, -2, 1
    dot = np.pad([[1.0]], 1)
    encoder = with_filters(np.array([-dot, dot, dot]), (11, 9), grid=4)
    names = encoder.get_feature_names_out()[encoder.transform(image).indices]
    assert list(names) == ["row1_col0_filter1", "row1_col3_filter0", "row3_col2_filter1"]
    image[0, 1] = 0  # a radius of 0
    assert list(encoder.transform(image).indices) == [(2 * 4 + 2) * 3 + 1]
    assert encoder.set_params(threshold=1).transform(image).nnz == 0


def test_ties_go_to_the_first_filter_and_the_first_pixel():
    encoder = with_filters(np.tile([1.0, -1], 7).reshape(14, 1, 1), (1, 2), grid=1)
    images = np.array([[[5, -5]], [[-5, 5]]])
    assert list(encoder.transform(images).indices) == [0, 1, 0, 1]
    assert list(encoder.set_params(one_per_cell=True).transform(images).indices) == [0, 1]


def test_codes_ignore_position_and_brightness(fitted):
    encoder = with_filters(fitted.filters_, (20, 23))
    digits = DIGITS.images[:50]
    expected = encoder.transform(np.pad(digits, ((0, 0), (2, 10), (2, 13))))
    for scale in (1, 2.0**-120, 2.0**120):
        moved = np.pad(digits, ((0, 0), (9, 3), (7, 8))) * scale
        assert_same_codes(encoder.transform(moved), expected)


@pytest.mark.parametrize(
    "convert",
    [
        *(lambda X, t=t: X.astype(t) for t in ("u1", "i2", "u8", "f2", "f4", ">f8", object)),
        np.asfortranarray,
        np.ndarray.tolist,
        lambda X: np.pad(X, 1)[1:-1, 1:-1, 1:-1],
        lambda X: X.reshape(-1, 64),
        lambda X: pd.DataFrame(X.reshape(-1, 64)),
        lambda X: sp.csr_array(X.reshape(-1, 64)),
        lambda X: sp.coo_matrix(X.reshape(-1, 64)),
    ],
)
def test_the_container_changes_nothing(convert, fitted):
    images = DIGITS.images[:100]
    encoder = clone(fitted).fit(convert(images))
    np.testing.assert_array_equal(encoder.filters_, fitted.filters_, strict=True)
    assert_same_codes(encoder.transform(convert(images)), fitted.transform(images))


def test_a_memory_map_is_read_in_place(fitted, tmp_path):
    images = np.lib.format.open_memmap(tmp_path / "images.npy", "w+", bool, (4000, 64, 64))
    images[:, 30:32, 30:33] = True
    images = np.load(tmp_path / "images.npy", mmap_mode="r")
    encoder = with_filters(fitted.filters_, (64, 64), threshold=0.3)
    tracemalloc.start()
    codes = encoder.transform(images)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < images.nbytes / 4
    assert codes.nnz == 4000 * encoder.transform(images[:1].astype(float)).nnz > 0


def test_the_seed_promise():
    encoders = [bc.WhatWhereEncoder(n_threads=n, random_state=3) for n in (1, 2, 5)]
    first, *others = [encoder.fit_transform(DIGITS.images[:100]) for encoder in encoders]
    for codes, encoder in zip(others, encoders[1:], strict=True):
        assert_same_codes(codes, first)
        assert_same_codes(encoder.transform(DIGITS.images), encoders[0].transform(DIGITS.images))
        drawn = [e.inverse_transform(first) for e in (encoder, encoders[0])]
        np.testing.assert_array_equal(*drawn)
    other_seed = bc.WhatWhereEncoder(random_state=4).fit(DIGITS.images[:100])
    assert not np.array_equal(other_seed.filters_, encoders[0].filters_)


def test_transform_from_several_threads(fitted):
    with ThreadPoolExecutor(3) as pool:
        for codes in pool.map(fitted.transform, [DIGITS.images] * 3):
            assert_same_codes(codes, fitted.transform(DIGITS.images))


def test_fit_finds_the_patterns_and_ignores_faint_background():
    images = np.random.default_rng(0).uniform(0, 10, (40, 5, 5))
    images[:, 2, 2] = 255  # has a norm of 1 to 1.01, against a level of 1.2 * 3 / 5
    filters = bc.WhatWhereEncoder(9, window=3, random_state=0).fit(images).filters_.reshape(9, 9)
    assert sorted(filters.argmax(axis=1)) == list(range(9)) and filters.max(axis=1).min() > 0.99
    np.testing.assert_allclose(np.linalg.norm(filters, axis=1), 1, rtol=1e-6)
    with pytest.raises(ValueError, match="not background, and X gave 0"):
        bc.WhatWhereEncoder(9, window=5).fit(images)


@pytest.mark.parametrize(
    ("shape", "window", "grid"), [((8, 8), 5, 18), ((9, 20), 4, 3), ((9, 7, 3), 4, 5)]
)
def test_inverse_transform_averages_stamps(shape, window, grid):
    rng = np.random.default_rng(0)
    encoder = with_filters(rng.random((3, window, window, *shape[2:])), shape, grid=grid)
    codes = rng.random((4, grid, grid, 3)) < np.array([0, 0.02, 0.3, 1])[:, None, None, None]
    ink, cover = np.zeros((2, 4, shape[0] + window, shape[1] + window, *shape[2:]))
    for n, row, col, f in np.argwhere(codes):
        y, x = (
            int((cell + 0.5) * size / grid) for cell, size in zip((row, col), shape, strict=False)
        )
        ink[n, y : y + window, x : x + window] += encoder.filters_[f]
        cover[n, y : y + window, x : x + window] += 1
    expected = (ink / np.maximum(cover, 1))[:, window // 2 :, window // 2 :][
        :, : shape[0], : shape[1]
    ]
    codes = codes.reshape(4, -1)
    for container in (codes, sp.csc_array(codes)):
        np.testing.assert_allclose(encoder.inverse_transform(container), expected, rtol=1e-6)
    assert encoder.inverse_transform(codes * 1e-6).max() < 1e-3


def test_the_defaults_classify_small_digits():
    model = make_pipeline(bc.WhatWhereEncoder(random_state=0), LogisticRegression())
    model.fit(DIGITS.data[:600], DIGITS.target[:600])
    assert model.score(DIGITS.data[600:], DIGITS.target[600:]) > 0.85


def test_mnist_codes_are_as_sparse_as_the_definition_gives(data_home):
    images = bc.datasets.load_mnist(data_home)[1].images[:300]
    encoder = bc.WhatWhereEncoder(7, grid=12, threshold=0.85, threshold_mode="quantile")
    assert (
        30 < encoder.set_params(min_contrast=0, random_state=0).fit_transform(images).nnz / 300 < 38
    )


def test_saving_and_pickling(fitted, tmp_path):
    fitted.save(tmp_path / "encoder")
    for copy in (bc.load(tmp_path / "encoder"), pickle.loads(pickle.dumps(fitted))):
        assert copy.get_params() == fitted.get_params()
        assert_same_codes(copy.transform(DIGITS.images), fitted.transform(DIGITS.images))


def test_data_frames_and_flat_images_of_any_shape(capsys):
    frame = pd.DataFrame(DIGITS.data[:50, :48]).add_prefix("pixel")
    encoder = bc.WhatWhereEncoder(3, grid=2, image_shape=(6, 8), verbose=1).fit(frame)
    assert_same_codes(encoder.transform(frame), encoder.transform(DIGITS.images[:50, :6]))
    assert "Encoding" in capsys.readouterr().err
    assert len(encoder.get_feature_names_out(frame.columns)) == 12
    with pytest.raises(ValueError, match="same order"):
        encoder.transform(frame.iloc[:, ::-1])
    with pytest.raises(ValueError, match="input_features"):
        encoder.get_feature_names_out(frame.columns[::-1])


@pytest.mark.parametrize(
    "bad",
    [
        {"n_filters": 0},
        {"n_filters": 10**4},
        {"window": 2.5},
        {"grid": 10**5},
        {"threshold": 1.5},
        {"threshold": -0.5, "threshold_mode": "quantile"},
        {"threshold_mode": "relative"},
        {"one_per_cell": "yes"},
        {"background": 0},
        {"min_contrast": 1},
        {"min_contrast": "low"},
        {"image_shape": 8},
        {"image_shape": (3, 9, 9)},
        {"n_threads": 0},
        {"random_state": "seed"},
    ],
)
def test_a_bad_parameter_is_named_and_the_model_is_kept(bad, fitted):
    encoder = pickle.loads(pickle.dumps(fitted)).set_params(**bad)
    with pytest.raises(ValueError, match=next(iter(bad))):
        encoder.fit(np.ones((2, 9, 9)))
    assert (encoder.n_features_in_, encoder.image_shape_) == (64, (8, 8))
    np.testing.assert_array_equal(encoder.filters_, fitted.filters_)


def out_of_range():
    X = sp.csr_array(DIGITS.data[:5])
    X.indices[3] = 64
    return X


@pytest.mark.parametrize(
    ("X", "message"),
    [
        *((np.where(DIGITS.images > 15, bad, 1), "NaN, inf") for bad in (np.nan, -np.inf, 1e300)),
        (np.ones((0, 8, 8)), "one or more"),
        (np.ones(64), "got shape"),
        (np.ones((2, 3, 8, 8)), "channels last.*moveaxis"),
        (np.ones((2, 8, 8, 3, 1)), "got shape"),
        (np.ones((2, 63)), r"image_shape|\(n, 64\)"),
        (np.ones((2, 8, 8), complex), "Complex"),
        (np.full((2, 8, 8), "a"), "strings"),
        (out_of_range(), "out of range"),
    ],
)
def test_bad_images(X, message, fitted):
    for method in (clone(fitted).fit, fitted.transform):
        with pytest.raises(ValueError, match=message):
            method(X)


def test_other_misuse(fitted):
    with pytest.raises(NotFittedError):
        clone(fitted).transform(DIGITS.images)
    with pytest.raises(ValueError, match=r"\(n, 8, 8\)"):
        fitted.transform(np.ones((2, 4, 16)))
    with pytest.raises(ValueError, match="175 columns"):
        fitted.inverse_transform(np.ones((2, 174)))
    with pytest.raises(MemoryError, match="window=100000"):
        bc.WhatWhereEncoder(window=10**5).fit(DIGITS.images)
    matrix = _core.matrix.Matrix(DIGITS.data)
    grey = fitted.filters_[..., None]
    for filters, side in ((grey[:, :2].copy(), 8), (grey, 9), (grey.repeat(3, axis=3), 8)):
        with pytest.raises(ValueError):
            _core.encoder.encode(matrix, filters, 5, side, side, 0.5, False, False, False, 0, 1)
