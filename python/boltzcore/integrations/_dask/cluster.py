"""The client's side: the workers, and the blocks that are dealt to each."""

import math
import warnings
from contextlib import AbstractContextManager, suppress
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask import delayed
from dask.delayed import Delayed
from distributed import Client, get_client

from ..._data.weights import n_visits
from ..._runtime import resolve_threads
from . import shares

SAMPLE_ROWS = 256  # come to the client, for the history and the labels' first biases


class Cluster:
    """The workers, and the share of the rows that each holds."""

    def __init__(self, client: Client | None, n_threads: int | None) -> None:
        if client is None:
            with suppress(ValueError):
                client = get_client()
        elif not isinstance(client, Client):
            raise TypeError(f"client must be a distributed.Client or None, got {client!r}")
        self.client, self.n_threads = client, n_threads
        self.workers = self._threads_by_worker()
        if not self.workers:
            raise RuntimeError("the client has no workers: call client.wait_for_workers(n) first")
        self.homes = sorted(self.workers)
        self.shares: list[Delayed] = []
        self.sizes: list[int] = []

    def deal(
        self, X: da.Array, y: da.Array | None, weights: np.ndarray | None, reading: shares.Reading
    ) -> shares.Summary:
        """Give each block to the worker with the fewest visits to make, and summarise them there.

        The `weights` count visits.
        """
        own_weights = [] if weights is None else np.split(weights, np.cumsum(X.chunks[0])[:-1])
        lengths = [int(n_visits(x).sum()) for x in own_weights] or X.chunks[0]
        hands: list[list[int]] = [[] for _ in self.homes]
        sizes = np.zeros(len(hands), int)
        for number in np.flatnonzero(lengths).tolist():
            hands[sizes.argmin()].append(number)
            sizes[sizes.argmin()] += lengths[number]
        self.sizes = sizes[sizes > 0].tolist()
        blocks, labels = X.to_delayed().ravel(), None if y is None else y.to_delayed()
        summaries = []
        for k, hand in enumerate(filter(None, hands)):
            with self.at_home(k):
                share = delayed(shares.collect)(
                    list(blocks[hand]),
                    [] if labels is None else list(labels[hand]),
                    [own_weights[number] for number in hand if own_weights],
                    {number: (X.chunks[0][number], X.shape[1]) for number in hand},
                )
                self.shares.append(self.client.persist(share) if self.client else share.persist())
                n_sample = min(self.sizes[k], math.ceil(SAMPLE_ROWS * self.sizes[k] / sizes.sum()))
                arguments = hand, opaque(reading), n_sample, self.threads(k)
                summaries.append(delayed(shares.summarize)(self.shares[k], *arguments))
        return shares.Summary.joined(self.compute(summaries))

    def at_home(self, share: int) -> AbstractContextManager[None]:
        """Tasks made in this block prefer the share's worker, and run anywhere if it is gone."""
        return dask.annotate(workers=[self.homes[share]], allow_other_workers=True)

    def threads(self, share: int) -> int:
        return self.n_threads or self.workers[self.homes[share]]

    def replace_lost_workers(self) -> None:
        alive = self._threads_by_worker()
        self.workers |= alive
        spares = (worker for worker in sorted(alive) if worker not in self.homes)
        self.homes = [home if home in alive else next(spares, home) for home in self.homes]

    def compute(self, tasks: list[Any]) -> Any:
        if self.client is None:
            return dask.compute(*tasks)
        with warnings.catch_warnings():
            # The scheduler must hold the model, to start again from it when a worker is lost.
            warnings.filterwarnings("ignore", "Sending large graph")
            futures = self.client.compute(tasks)
        try:
            return self.client.gather(futures)
        finally:
            for future in futures:  # a traceback would keep them running
                future.release()

    def close(self) -> None:
        self.shares.clear()

    def _threads_by_worker(self) -> dict[str, int]:
        return dict(self.client.nthreads()) if self.client else {"here": resolve_threads(None)}


def opaque(value: Any) -> Delayed:
    """Keeps Dask from taking a value apart in search of tasks."""
    return delayed(value, traverse=False)
