"""The sites of a fully connected model, and what their units' inputs mean."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import expit, log_softmax, logit, logsumexp, softmax

from .. import _core
from .._data.matrix import view

if TYPE_CHECKING:
    from .._core.boltzmann import States as States
else:
    States = _core.boltzmann.States

BINARY_TILE = 32  # as in the core


class Sites(NamedTuple):
    """A binary site has one unit, which is on or off. A Potts site has a unit for each state.

    Rows hold a code for each site. Arrays of inputs hold a value for each unit in their last axis.
    """

    n_sites: int
    n_states: int = 0  # 0 for binary sites
    n_hidden: int = 0  # the last of the sites

    @property
    def are_binary(self) -> bool:
        return self.n_states == 0

    @property
    def n_visible(self) -> int:
        return self.n_sites - self.n_hidden

    @property
    def is_hidden(self) -> np.ndarray:
        return np.arange(self.n_sites) >= self.n_visible

    @property
    def n_units(self) -> int:
        return self.n_sites * max(1, self.n_states)

    @property
    def n_values(self) -> int:
        """That one site can take."""
        return self.n_states or 2

    @property
    def tile_size(self) -> int:
        return self.n_states or BINARY_TILE

    @property
    def n_tiles(self) -> int:
        return -(-self.n_units // self.tile_size)

    @property
    def n_packed(self) -> int:
        """The core's count of parameters: a square for each pair of tiles, and then the fields."""
        return self.n_tiles * (self.n_tiles + 1) // 2 * self.tile_size**2 + self.n_units

    def states(self, rows: Any) -> States:
        """As the core holds them. Hidden sites that the rows lack are off."""
        return States(self.n_sites, self.n_states, view(rows))

    def active(self, rows: Any) -> sp.csr_array:
        """The units that are on in each row, as ones."""
        if self.are_binary:
            return sp.csr_array(rows > 0).astype(np.float32)
        units = (rows + self.n_states * np.arange(self.n_sites)).ravel()
        starts = np.arange(len(rows) + 1) * self.n_sites
        values = np.ones(len(units), np.float32)
        return sp.csr_array((values, units, starts), shape=(len(rows), self.n_units))

    def probabilities(self, inputs: np.ndarray) -> np.ndarray:
        if self.are_binary:
            return expit(inputs)
        return softmax(self._by_site(inputs), axis=-1).reshape(inputs.shape)

    def log_probabilities(self, inputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Of the value that each site has in the rows."""
        if self.are_binary:
            return -np.logaddexp(0, np.where(rows > 0, -inputs, inputs))
        logs = log_softmax(self._by_site(inputs), axis=-1)
        return np.take_along_axis(logs, rows[..., None], axis=-1)[..., 0]

    def fields_for(self, means: np.ndarray) -> np.ndarray:
        """Those of independent sites with these means."""
        if self.are_binary:
            return logit(means)
        logs = np.log(self._by_site(means))
        return (logs - logs.mean(axis=-1, keepdims=True)).ravel()

    def uniform_rows(self) -> np.ndarray:
        """Rows whose sites all have the same state, one for each of the first states."""
        return np.arange(min(self.n_values, 32), dtype=np.int16)[:, None].repeat(self.n_sites, 1)

    def log_partition(self, fields: np.ndarray) -> float:
        """Of independent sites."""
        if self.are_binary:
            return float(np.logaddexp(0, fields, dtype=float).sum())
        return float(logsumexp(self._by_site(fields.astype(float)), axis=-1).sum())

    def _by_site(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(*values.shape[:-1], self.n_sites, self.n_states)
