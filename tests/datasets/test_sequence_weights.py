import numpy as np
import pytest
from numpy.testing import assert_array_equal

from boltzcore.datasets import read_alignment, sequence_weights


@pytest.mark.parametrize("shape", [(1, 1), (7, 5), (33, 10), (65, 300), (1100, 15)])
@pytest.mark.parametrize("percent", [7, 80, 90, 100])
def test_weights_match_numpy(shape, percent):
    rng = np.random.default_rng(0)
    parents = rng.integers(256, size=(3, shape[1]))[rng.integers(3, size=shape[0])]
    codes = np.where(rng.random(shape) < rng.random((shape[0], 1)) / 4, 0, parents)
    matches = (codes[:, None] == codes).sum(axis=2)
    expected = 1 / np.sum(100 * matches >= percent * shape[1], axis=1)
    for n_threads in (1, 3):
        assert_array_equal(sequence_weights(codes, percent / 100, n_threads=n_threads), expected)


def test_bad_input_is_named():
    with pytest.raises(ValueError, match=r"identity must be .*<= 1, got 80"):
        sequence_weights([[0]], 80)
    with pytest.raises(ValueError, match="from 0 to 255, got 256 in row 1 at site 0"):
        sequence_weights([[0], [256]])


def test_the_kunitz_family_is_worth_a_third_of_its_sequences(data_home):
    codes = read_alignment(data_home / "protein/PF00014.fasta.gz").codes
    weights = sequence_weights(codes)
    assert_array_equal(weights[:50], [1 / np.sum(np.sum(codes == x, 1) >= 43) for x in codes[:50]])
    assert round(weights.sum()) == 4364
