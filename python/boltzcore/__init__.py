"""Fast stochastic networks for high-dimensional sparse data."""

from . import datasets
from ._encoder import WhatWhereEncoder
from ._pairwise.ising import IsingModel
from ._rbm.classifier import RBMClassifier
from ._rbm.dbn import DBN, DBNClassifier
from ._rbm.machines import BernoulliRBM, GaussianRBM, SoftmaxRBM
from ._rbm.recommender import RBMRecommender
from ._runtime import show_config
from ._saving import load
from ._version import __version__

__all__ = [
    "DBN",
    "DBNClassifier",
    "RBMRecommender",
    "BernoulliRBM",
    "GaussianRBM",
    "RBMClassifier",
    "SoftmaxRBM",
    "IsingModel",
    "WhatWhereEncoder",
    "__version__",
    "datasets",
    "load",
    "show_config",
]
