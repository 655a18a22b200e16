"""The state of an unfinished fit, and how one starts."""

from dataclasses import dataclass, fields

import numpy as np

from .._checks import check_int, check_real
from .._storage.state import State, check_array
from .graph import Parameters
from .plan import Plan
from .sites import Sites

FIRST_RATE_SHARE = 0.1  # since the first steps of Adam are its longest


@dataclass(eq=False)
class Training:
    """All that a fit needs to carry on bit for bit. The gradient's figures are packed."""

    chains: np.ndarray  # codes; none for an algorithm without chains
    gradient_mean: np.ndarray
    gradient_square: np.ndarray
    last_gradient: np.ndarray  # the mean over the last epoch
    n_iter: int = 0  # epochs
    rate_share: float = FIRST_RATE_SHARE  # of an automatic rate, which the trust region allows
    # The first and the end of the updates that bring the rate to 0, once they are known.
    settling: tuple[int, int] | None = None
    n_calm_epochs: int = 0  # the last ones, whose statistics matched

    def state(self) -> State:
        return {x.name: getattr(self, x.name) for x in fields(self)}

    @classmethod
    def from_state(
        cls,
        sites: Sites,
        *,
        chains: np.ndarray,
        n_iter: int,
        rate_share: float,
        settling: tuple[int, int] | None,
        n_calm_epochs: int,
        **gradients: np.ndarray,
    ) -> "Training":
        return cls(
            check_array("chains", chains, np.int16, len(chains), sites.n_sites),
            **{k: np.array(check_array(k, x, np.float32, sites.n_packed)) for k, x in gradients.items()},
            n_iter=check_int("n_iter", n_iter, 0),
            rate_share=check_real("rate_share", rate_share, above=0),
            settling=settling and (check_int("settling", settling[0], 0), check_int("settling", settling[1])),
            n_calm_epochs=check_int("n_calm_epochs", n_calm_epochs, 0),
        )


def new_training(plan: Plan, rng: np.random.Generator) -> Training:
    """Its chains are exact samples of the first model, if that has no hidden units."""
    arguments, sites = plan.arguments, plan.sites
    uniforms = rng.random((arguments.batch_size * (arguments.algorithm == "gibbs"), sites.n_sites))
    if sites.are_binary:
        chains = uniforms < plan.means
    else:
        bounds = np.cumsum(plan.means.reshape(sites.n_sites, -1), axis=1)[:, :-1]
        chains = np.transpose([np.searchsorted(*pair) for pair in zip(bounds, uniforms.T, strict=True)])
    training = Training(
        chains.astype(np.int16, order="C"), *(np.zeros(sites.n_packed, np.float32) for _ in range(3))
    )
    if arguments.n_updates:
        training.settling = 0, arguments.n_updates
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
