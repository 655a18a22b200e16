"""The state of an unfinished fit, and how one starts."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from .._checks import check_int, check_real
from .._storage.state import State, check_array, check_keys
from .graph import Parameters
from .plan import Plan
from .sites import Sites

FIRST_RATE_SHARE = 0.1  # since the first steps of Adam are its longest
SHORT_FIT, MOST_SHORT_BOOST = 800, 4.0  # fewer updates than that take longer steps


@dataclass(eq=False)
class Training:
    """All that a fit needs to carry on bit for bit. The gradient's figures are packed."""

    chains: np.ndarray  # codes; none for an algorithm without chains
    gradient_mean: np.ndarray
    gradient_square: np.ndarray
    last_gradient: np.ndarray  # the mean over the last epoch
    n_iter: int = 0  # epochs
    n_updates: int = 0
    rate_share: float = FIRST_RATE_SHARE  # of an automatic rate, which the trust region allows
    rate_boost: float = 1.0  # of that rate, where it would gain too slowly
    # The first and the end of the updates that bring the rate to 0, once they are known.
    settling: tuple[int, int] | None = None
    n_refinements: int = 0  # settlings after the first

    @property
    def has_settled(self) -> bool:
        return self.settling is not None and self.n_updates >= self.settling[1]

    def settle_over(self, n_updates: int) -> None:
        self.settling = self.n_updates, self.n_updates + n_updates

    def state(self) -> State:
        return {x.name: getattr(self, x.name) for x in fields(self)}

    @classmethod
    def from_state(cls, sites: Sites, **state: Any) -> "Training":
        """It shares with the state no array that training changes."""
        check_keys(state, [x.name for x in fields(cls)])
        check_array("chains", state["chains"], np.int16, len(state["chains"]), sites.n_sites)
        for name in ("gradient_mean", "gradient_square", "last_gradient"):
            state[name] = np.array(check_array(name, state[name], np.float32, sites.n_packed))
        for name in ("n_iter", "n_updates", "n_refinements"):
            check_int(name, state[name], 0)
        for name in ("rate_share", "rate_boost"):
            check_real(name, state[name], at_least=0)
        if state["settling"] is not None:
            first, end = state["settling"]
            state["settling"] = (
                check_int("settling", first, 0),
                check_int("settling", end, first + 1),
            )
        return cls(**state)


def new_training(plan: Plan, rng: np.random.Generator) -> Training:
    """Its chains are exact samples of the first model, if that has no hidden units."""
    arguments, sites = plan.arguments, plan.sites
    uniforms = rng.random((arguments.batch_size * (arguments.algorithm == "gibbs"), sites.n_sites))
    if sites.are_binary:
        chains = uniforms < plan.means
    else:
        bounds = np.cumsum(plan.means.reshape(sites.n_sites, -1), axis=1)[:, :-1]
        chains = np.transpose(
            [np.searchsorted(*pair) for pair in zip(bounds, uniforms.T, strict=True)]
        )
    mean, square, last = (np.zeros(sites.n_packed, np.float32) for _ in range(3))
    training = Training(chains.astype(np.int16, order="C"), mean, square, last)
    if arguments.n_updates:
        training.settle_over(arguments.n_updates)
        training.rate_boost = min(MOST_SHORT_BOOST, max(1.0, SHORT_FIT / arguments.n_updates))
    return training


def first_parameters(plan: Plan, rng: np.random.Generator) -> Parameters:
    """Independent visible sites with the data's means."""
    sites = plan.sites
    n, fields = sites.n_units, sites.fields_for(plan.means)
    couplings = np.zeros((n, n), np.float32)
    if sites.n_hidden:
        # With tiny weights, hidden units would sit at a saddle, blind to the data's higher orders.
        rows = np.tril(rng.normal(0, 3 / np.sqrt(n), (sites.n_hidden, n)), sites.n_visible - 1)
        couplings[sites.n_visible :] = rows
        couplings += couplings.T.copy()
        fields -= np.sum(couplings * plan.means, axis=1)
    return Parameters(couplings, fields.astype(np.float32))
