"""A fit whose epochs run on the cluster, each as one graph of rounds."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
from dask import delayed

from ..._models.fitted import rbm_of
from ..._models.rbm_fit import RBMFit
from ..._training.stage import Stage
from ..._training.state import Chains, FittedRBM
from ..._training.streams import STEPS
from . import rounds
from .cluster import Cluster, opaque
from .shares import Reading


@dataclass(frozen=True)
class ClusterFit(RBMFit):
    """Its own data is a small sample of the rows, for the history and the labels' first biases."""

    cluster: Cluster
    reading: Reading
    average_every: int
    chains: dict[int, Chains] = field(default_factory=dict)  # by share

    def stages(self) -> Iterator[Stage]:
        return (replace(stage, train=self._train_epoch) for stage in super().stages())

    def _train_epoch(self, epoch: int) -> None:
        cluster, rbm = self.cluster, rbm_of(self.model)
        assert rbm.training
        cluster.replace_lost_workers()
        seed, orders = (rbm.streams.fixed(STEPS), rbm.training.n_steps), []
        for k, size in enumerate(cluster.sizes):
            with cluster.at_home(k):
                own_seed = (*seed, k) if self.plan.arguments.shuffle else None
                orders.append(delayed(rounds.epoch_order)(size, own_seed))
        model, plan = opaque(rounds.Replica(rbm.state(), self.chains)), opaque(self.plan)
        for assignments in self._rounds(epoch):
            replicas = []
            for assignment in assignments:
                with cluster.at_home(k := assignment.share):
                    arguments = cluster.shares[k], orders[k], opaque(assignment)
                    replicas.append(delayed(rounds.train)(model, plan, *arguments))
            model = delayed(rounds.average)(opaque(assignments), *replicas)
        (result,) = cluster.compute([model])
        trained = FittedRBM.from_state(**result.state)
        rbm.network, rbm.training = trained.network, trained.training
        self.chains.update(result.chains)

    def _rounds(self, epoch: int) -> list[list[rounds.Assignment]]:
        """Each share is cut into as many runs of whole batches as the largest needs."""
        cluster, batch_size = self.cluster, self.plan.batch_size
        n_batches = [math.ceil(size / batch_size) for size in cluster.sizes]
        n_rounds = math.ceil(max(n_batches) / self.average_every)
        assignments: list[list[rounds.Assignment]] = [[] for _ in range(n_rounds)]
        for k, size in enumerate(cluster.sizes):
            cuts = np.minimum(np.arange(n_rounds + 1) * n_batches[k] // n_rounds * batch_size, size)
            for own, (start, stop) in zip(assignments, pairwise(cuts.tolist()), strict=True):
                if start < stop:
                    own.append(
                        rounds.Assignment(
                            k,
                            start,
                            stop,
                            self.data.classes,
                            self.reading,
                            epoch,
                            cluster.threads(k),
                        )
                    )
        return assignments
