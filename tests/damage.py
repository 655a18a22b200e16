"""Accidents that befall a file."""


def damaged_copies(whole, n_copies, rng):
    """Each fourth is cut short, and the others have one bit flipped."""
    for trial in range(n_copies):
        data = bytearray(whole)
        if trial % 4:
            data[rng.integers(len(data))] ^= 1 << int(rng.integers(8))
        else:
            del data[rng.integers(len(data)) :]
        yield data
