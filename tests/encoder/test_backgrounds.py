"""Backgrounds that are noisy or not 0 give the right codes, or a warning with the remedy."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.ndimage import uniform_filter
from sklearn.base import clone
from sklearn.datasets import load_digits, load_sample_image
from sklearn.linear_model import LogisticRegression

import boltzcore as bc
import encoder_oracle
from boltzcore import _core
from write_fixtures import FIXTURES

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

DIGITS = load_digits()
IMAGES = np.pad(15 * DIGITS.images[:500], ((0, 0), (6, 6), (6, 6)))  # 0 to 240, with a margin
LABELS = DIGITS.target[:500]
NORMAL = np.random.default_rng(0).standard_normal(IMAGES.shape)


def differences(a, b):
    return (a != b).nnz


@pytest.fixture(scope="module")
def fitted():
    return bc.WhatWhereEncoder(10, grid=6, random_state=0).fit(IMAGES[:100])


@pytest.mark.parametrize(
    "noisy",
    [IMAGES + (NORMAL > 0), IMAGES + NORMAL, np.clip(IMAGES + NORMAL, 0, 255), IMAGES + NORMAL + 9],
)
def test_one_grey_level_of_noise_costs_no_accuracy(noisy, fitted):
    codes, noisy_codes = fitted.transform(IMAGES), fitted.transform(noisy)
    assert noisy_codes.nnz == pytest.approx(codes.nnz, rel=0.01)
    model = LogisticRegression().fit(codes[:250], LABELS[:250])
    clean = model.score(codes[250:], LABELS[250:])
    assert model.score(noisy_codes[250:], LABELS[250:]) > clean - 0.02
    unguarded = clone(fitted).set_params(background="zero", min_contrast=0).fit(IMAGES[:100])
    assert model.score(unguarded.transform(noisy[250:]), LABELS[250:]) < clean - 0.02


def test_noise_in_the_training_images_stays_out_of_the_filters_and_codes(fitted):
    encoder = clone(fitted).fit((IMAGES + 3 * NORMAL + 10)[:100])
    codes = encoder.transform(IMAGES + 3 * NORMAL + 10)
    assert codes.nnz == pytest.approx(fitted.transform(IMAGES).nnz, rel=0.05)


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X + 1,
        lambda X: (X + 10).astype("u1"),
        lambda X: (X - 33) / 64,
        lambda X: (X - 120) * 2.0**121,  # differences are beyond float32
        lambda X: (X + 5) * 2.0**-120,
        lambda X: X + 7 * np.arange(len(X))[:, None, None],
        lambda X: sp.csr_array(X.reshape(len(X), -1) - 15),
    ],
)
def test_an_offset_changes_neither_filters_nor_codes(change, fitted):
    assert differences(fitted.transform(change(IMAGES)), fitted.transform(IMAGES)) == 0
    np.testing.assert_array_equal(clone(fitted).fit(change(IMAGES[:100])).filters_, fitted.filters_)


def test_dark_ink_on_white_paper(fitted):
    paper = (255 - IMAGES).astype("u1")
    encoder = clone(fitted).fit(paper[:100])
    np.testing.assert_array_equal(encoder.filters_, -fitted.filters_)
    assert differences(encoder.transform(paper), fitted.transform(IMAGES)) == 0
    with pytest.warns(UserWarning, match="500 of 500 images, the object is darker.*Invert"):
        fitted.transform(paper)
    with pytest.warns(UserWarning, match="object is lighter"):
        encoder.transform(IMAGES)


def test_a_code_depends_on_its_own_image_alone(fitted):
    mixed = (IMAGES + NORMAL + LABELS[:, None, None]) * 10.0 ** LABELS[:, None, None]
    codes = fitted.transform(mixed)
    alone = sp.vstack([fitted.transform(image[None]) for image in mixed[:30]])
    assert differences(codes[:30], alone) == 0
    threaded = pickle.loads(pickle.dumps(fitted)).set_params(n_threads=3)
    assert differences(threaded.transform(mixed[::-1]), codes[::-1]) == 0


@pytest.mark.parametrize("noise", [25 * NORMAL, np.maximum(0, 35 * NORMAL)])
def test_strong_noise_gives_a_warning_whose_remedy_works(noise, fitted):
    for encoder in (fitted, clone(fitted).fit((IMAGES + noise)[:100])):
        with pytest.warns(UserWarning, match="too noisy.*higher min_contrast") as caught:
            encoder.transform(IMAGES + noise)
        assert [warning.filename for warning in caught] == [__file__]
    encoder = clone(fitted).set_params(min_contrast=0.4).fit(IMAGES[:100])
    assert encoder.transform(IMAGES + noise).nnz < 1.1 * encoder.transform(IMAGES).nnz


def test_a_shaded_background_gives_a_warning(fitted):
    with pytest.warns(UserWarning, match="uneven"):
        fitted.transform(IMAGES + 6 * np.arange(20))


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 9, 1), (9, 3, 1), (7, 8, 3)])
def test_the_measures_behind_the_warnings_match_their_definitions(shape):
    rng = np.random.default_rng(0)
    X = rng.integers(-9, 9, (30, *shape)).astype(float)
    X[:10, [0, -1]] = 0
    filters, matrix = np.ones((1, 3, 3, shape[2]), "f4"), _core.matrix.Matrix(X.reshape(30, -1))
    *_, residues, inks = _core.encoder.encode(
        matrix, filters, 2, *shape[:2], 0.5, False, False, True, 0.1, 1
    )
    X = encoder_oracle.less_border(X)
    energy = (X**2).sum(axis=3)
    sides = energy[:, 0], energy[:, -1], energy[:, :, 0], energy[:, :, -1]
    quietest = np.min([side.mean(axis=1) for side in sides], axis=0)
    strongest = uniform_filter(energy, (1, 3, 3), mode="constant").max(axis=(1, 2))
    np.testing.assert_allclose(residues**2 * strongest, quietest, rtol=1e-5)
    np.testing.assert_array_equal(inks, np.sign(X.sum(axis=(1, 2, 3))))


def test_objects_that_touch_the_border_are_no_background():
    encoder = bc.WhatWhereEncoder(5, random_state=0).fit(DIGITS.images[:100])
    assert differences(encoder.transform(DIGITS.images + 3), encoder.transform(DIGITS.images)) == 0


def test_photographs_and_stripes_are_taken_as_they_are():
    pytest.importorskip("PIL")
    photo = load_sample_image("china.jpg")[:400].reshape(25, 16, 40, 16, 3).swapaxes(1, 2)
    patches = photo.reshape(-1, 16, 16, 3)[::13]
    stripes = (NORMAL[:50, :1, :8] > 0).repeat(8, axis=1)
    for X in (patches, patches.mean(axis=3), stripes):
        encoder = bc.WhatWhereEncoder(4, random_state=0).fit(X)
        assert encoder.background_ == "zero" and encoder.transform(X).nnz > 0


def test_the_settings_are_saved_and_can_be_changed_without_a_fit(fitted, tmp_path):
    fitted.save(tmp_path / "encoder")
    encoder = bc.load(tmp_path / "encoder")
    assert (encoder.background_, encoder.min_contrast_) == ("border", 0.1)
    assert encoder.set_params(min_contrast=0.5).transform(IMAGES).nnz < fitted.transform(IMAGES).nnz
    encoder.set_params(min_contrast="auto", background="zero")
    assert encoder.transform(IMAGES + 99).nnz > fitted.transform(IMAGES + 99).nnz


def by_hand():
    encoder = bc.WhatWhereEncoder(3, window=3, grid=3)
    encoder.filters_ = released().filters_
    encoder.image_shape_, encoder.n_features_in_ = (4, 4), 16
    return encoder


def released():
    return bc.load(FIXTURES / "1.0.0" / "encoder.safetensors")


@pytest.mark.parametrize("make", [released, by_hand])
def test_earlier_encoders_keep_their_codes_and_warn_of_a_faint_background(make, tmp_path):
    X = np.random.default_rng(0).uniform(0.5, 1, (20, 4, 4))
    X[:, 1, 1] = 255
    make().save(tmp_path / "again")
    for encoder in (make(), bc.load(tmp_path / "again"), pickle.loads(pickle.dumps(make()))):
        expected = encoder_oracle.encode(X, encoder.filters_, grid=3)
        with pytest.warns(UserWarning, match="not quite 0.*Fit the encoder again"):
            assert differences(encoder.transform(X), expected) == 0
        assert differences(encoder.set_params(background="zero").transform(X), expected) == 0
        assert differences(encoder.set_params(background="auto").fit_transform(X), expected) > 0
        assert (encoder.background_, encoder.min_contrast_) == ("border", 0.1)
