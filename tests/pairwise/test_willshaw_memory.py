import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import comb

from boltzcore import WhatWhereEncoder, WillshawMemory
from stats import assert_mean


def codes(count, n, k, rng):
    """Rows with exactly k random ones."""
    return rng.permuted(np.tile(np.arange(n) < k, (count, 1)), axis=1)


@pytest.mark.parametrize("n_outputs", [1, 63, 64, 65, 300])
@pytest.mark.parametrize("n_threads", [1, 2, 5])
def test_recall_matches_the_definition(n_outputs, n_threads):
    rng = np.random.default_rng(n_outputs)
    X, Y = rng.random((150, 400)) < 0.03, rng.random((150, n_outputs)) < 0.05
    cues = np.vstack([X, rng.random((100, 400)) < np.linspace(0, 1, 100)[:, None] ** 3])
    weights = X.T.astype(float) @ Y > 0
    sums = cues.astype(float) @ weights
    memory = WillshawMemory(n_threads=n_threads).partial_fit(X[:9], Y[:9]).partial_fit(X[9:], Y[9:])
    recalled = memory.recall(sp.csr_array(cues))
    assert isinstance(recalled, sp.csr_array) and recalled.indices.dtype == np.int32
    np.testing.assert_array_equal(recalled.toarray(), (sums == sums.max(1)[:, None]) & (sums > 0))
    assert memory.load_ == weights.mean()


def test_many_rows_and_units_that_were_never_stored():
    X = sp.eye_array(5000, format="csr")
    recalled = WillshawMemory().fit(X[:4500]).recall(X)
    np.testing.assert_array_equal(recalled.diagonal(), np.arange(5000) < 4500)
    assert recalled.nnz == 4500


def test_the_false_bit_rate_matches_its_formula():
    n, k, count = 256, 4, 2000
    rng, rates = np.random.default_rng(0), []
    for _ in range(30):
        X, Y = codes(count, n, k, rng), codes(count, n, k, rng)
        recalled = WillshawMemory().fit(X, Y).recall(X).toarray() > 0
        assert recalled[Y].all()
        rates.append(recalled[~Y].mean())
    # Inclusion and exclusion over the j units of a cue that no other pair has linked to an output.
    # Willshaw's load ** k is this with independent weights.
    j = np.arange(k + 1)
    unlinked = (1 - k / n * (1 - comb(n - j, k) / comb(n, k))) ** (count - 1)
    assert_mean(rates, np.sum((-1) ** j * comb(k, j) * unlinked))


def test_it_completes_the_encoders_codes():
    images = np.random.default_rng(0).random((10, 12, 12)) ** 4
    X = WhatWhereEncoder(8, random_state=0).fit_transform(images)
    cues = X.copy()
    cues.data[::2] = 0
    assert X.nnz and (WillshawMemory().fit(X).recall(cues) != X).nnz == 0


def test_a_vector_is_one_cue():
    recalled = WillshawMemory().fit(np.eye(3)).recall([0, 1, 0])
    np.testing.assert_array_equal(recalled.toarray(), [[0, 1, 0]])


def test_storing_past_capacity_warns():
    with pytest.warns(UserWarning, match="past its capacity: 56%"):
        WillshawMemory().fit([[1, 1, 1, 0]])


def test_mismatched_pairs_are_refused():
    memory = WillshawMemory().fit(np.eye(3), np.eye(3, 5))
    with pytest.raises(ValueError, match="Y must have 5 columns, got 3"):
        memory.partial_fit(np.eye(3))
    with pytest.raises(ValueError, match="a row for each of X's 3, got 2"):
        memory.fit(np.eye(3), np.eye(2))
    with pytest.raises(ValueError, match="Y must be binary"):
        memory.fit(np.eye(3), -np.eye(3))


@pytest.mark.parametrize("bits", [np.zeros((2, 1), np.uint64), np.full((3, 1), 2**63, np.uint64)])
def test_an_edited_memory_cannot_crash(bits):
    memory = WillshawMemory().fit(np.eye(3))
    memory.bits_ = bits
    with pytest.raises(ValueError, match="bits"):
        memory.recall(np.eye(3))


def memory_and_sums(n_outputs, n_threads):
    """With cues that run from empty to full, and parts of stored patterns."""
    rng = np.random.default_rng(n_outputs)
    X, Y = rng.random((150, 400)) < 0.03, rng.random((150, n_outputs)) < 0.05
    cues = np.vstack([X, rng.random((100, 400)) < np.linspace(0, 1, 100)[:, None] ** 3])
    sums = cues.astype(int) @ (X.T.astype(int) @ Y > 0)
    return WillshawMemory(n_threads=n_threads).fit(X, Y), cues, sums


@pytest.mark.parametrize("n_outputs", [1, 63, 64, 65, 300])
@pytest.mark.parametrize("n_threads", [1, 3])
def test_the_strongest_outputs_fire_with_their_ties(n_outputs, n_threads):
    memory, cues, sums = memory_and_sums(n_outputs, n_threads)
    n_stronger = np.sum(sums[:, None, :] > sums[:, :, None], axis=2)
    for n_winners in 1, 2, 15, 64, n_outputs, 2**31 - 1:
        recalled = memory.recall(cues, n_winners=n_winners).toarray()
        np.testing.assert_array_equal(recalled, (n_stronger < n_winners) & (sums > 0))


@pytest.mark.parametrize("n_outputs", [1, 63, 64, 65, 300])
@pytest.mark.parametrize("n_threads", [1, 3])
def test_the_outputs_that_reach_the_threshold_fire(n_outputs, n_threads):
    memory, cues, sums = memory_and_sums(n_outputs, n_threads)
    for percent in 1, 28, 50, 70, 99, 100:
        reached = 100 * sums >= percent * cues.sum(axis=1, keepdims=True)
        recalled = memory.recall(cues, threshold=percent / 100).toarray()
        np.testing.assert_array_equal(recalled, reached & (sums > 0))
    np.testing.assert_array_equal(memory.recall(cues, threshold=5e-324).toarray(), sums > 0)


@pytest.mark.parametrize("kind", [float, np.float32])
@pytest.mark.parametrize("n", [10, 25, 100])
def test_rounding_never_moves_the_threshold(kind, n):
    """Output j has j + 1 links to a cue of n units."""
    memory = WillshawMemory().fit(np.eye(n), np.pad(np.triu(np.ones((n, n))), [(0, 0), (0, n)]))
    for k in range(1, n + 1):
        for share in k / n, k * (1 / n):
            assert memory.recall(np.ones(n), threshold=kind(share)).indices.min() == k - 1


def test_stored_zeros_are_not_active_units():
    cue = sp.csr_array(([1, 0, 0], [0, 1, 2], [0, 3]))
    assert WillshawMemory().fit(np.eye(3)).recall(cue, threshold=1).indices.tolist() == [0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            {"n_winners": 2, "threshold": 0.5},
            "not both be given, got n_winners=2 and threshold=0.5",
        ),
        *(
            ({"n_winners": x}, f"n_winners must be an integer from 1 .*got {x}")
            for x in (0, 1.5, True)
        ),
        *(
            ({"threshold": x}, f"threshold must .* > 0 and <= 1, got {x}")
            for x in (0, 7, np.nan, True)
        ),
    ],
)
def test_a_bad_firing_rule_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        WillshawMemory().fit(np.eye(3)).recall(np.eye(3), **arguments)
