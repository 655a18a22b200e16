"""A fitted model's random streams, which all follow from one seed."""

from dataclasses import dataclass

import numpy as np

from .._checks import check_int
from .._runtime import Seed, resolve_seed
from .._storage.state import State

# The uses of randomness. Saved models depend on these numbers.
DRAWS, WEIGHTS, STEPS, SCORES, LABEL_WEIGHTS, VOTES, POOL, CHAINS = range(1, 9)
PARTS = WEIGHTS  # a model made of RBMs has no weights of its own, and seeds them instead


@dataclass(eq=False)
class Streams:
    seed: int
    n_draws: int = 0  # the sampling calls so far

    def fixed(self, *use: int) -> int:
        """The seed of one use, the same every time."""
        return int(np.random.SeedSequence([self.seed, *use]).generate_state(1, np.uint64)[0])

    def fresh(self, random_state: Seed) -> int:
        """The seed of a sampling call: its own if it has one, and otherwise a new one."""
        if random_state is not None:
            return resolve_seed(random_state)
        self.n_draws += 1
        return self.fixed(DRAWS, self.n_draws)

    def state(self) -> State:
        return {"seed": self.seed, "n_draws": self.n_draws}

    @classmethod
    def from_state(cls, seed: int, n_draws: int) -> "Streams":
        return cls(check_int("seed", seed, 0, 2**64), check_int("n_draws", n_draws, 0, 2**64))
