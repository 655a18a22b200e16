"""The memory that a fit needs beyond its input. The sizes in bytes were measured."""

from .._data.statistics import ColumnStatistics
from .._engine.network import column_ranges, padded
from .._engine.units import Units
from .._memory import check_memory
from . import auto
from .arguments import Arguments

BYTES_PER_COLUMN = 150  # its statistics, step size and offset, and the arrays that compute them
BYTES_PER_CHAIN = 2000  # the lists that hold it, however short
BYTES_PER_BATCH_ENTRY = 20  # in the lists of two batches, or in one and a dense row
BYTES_PER_CHAIN_ENTRY = 50  # in two lists, and the copies that go to the core and come back
BYTES_PER_POOL_ENTRY = 104  # in the pool, the earlier ones, and the copies of a move


def check_footprint(
    arguments: Arguments,
    units: list[Units],
    n_rows: int,
    statistics: ColumnStatistics | None = None,
    n_classes: int = 0,
    pool_size: int = 0,
) -> None:
    check_memory(
        footprint(arguments, units, n_rows, statistics, n_classes, pool_size),
        f"a model of {sum(block.size for block in units)} features, with "
        f"n_components={arguments.n_hidden}, batch_size={arguments.batch_size} and "
        f"n_chains={arguments.n_chains},",
    )


def count_entries(units: list[Units], statistics: ColumnStatistics | None) -> float:
    """Those that the engine holds for a row, on average."""
    pairs = zip(units, column_ranges(units), strict=True)
    return sum(block.n_entries(statistics and statistics[columns]) for block, columns in pairs)


def footprint(
    arguments: Arguments,
    units: list[Units],
    n_rows: int,
    statistics: ColumnStatistics | None = None,
    n_classes: int = 0,
    pool_size: int = 0,
) -> float:
    """Without `statistics`, which take memory themselves, rows count as short as they can be."""
    n_features, n_labels = sum(block.size for block in units), n_classes * arguments.units_per_class
    n_chains = arguments.n_chains or auto.n_chains(arguments.batch_size, n_rows)
    n_chains *= arguments.n_temperatures
    n_batch_rows = min(arguments.batch_size, n_rows)
    n_entries = count_entries(units, statistics)
    n_copies = 1 + bool(arguments.momentum) + arguments.stops_early
    # Each thread sums its own share of a row's input, in 16 bits.
    n_row_vectors = (4 + arguments.n_threads / 2) * (n_chains + n_batch_rows)
    n_hidden_vectors = n_copies * n_features + (n_copies + 3) * n_labels + n_row_vectors
    n_running = 0 if arguments.generative == 0 else n_chains
    return (
        4 * padded(arguments.n_hidden) * n_hidden_vectors
        + BYTES_PER_COLUMN * n_features
        + BYTES_PER_CHAIN * n_chains
        + BYTES_PER_POOL_ENTRY * pool_size * n_entries
        + (BYTES_PER_BATCH_ENTRY * n_batch_rows + BYTES_PER_CHAIN_ENTRY * n_running) * n_entries
    )
