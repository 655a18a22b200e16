"""Fast stochastic networks for high-dimensional sparse data."""

from . import datasets
from ._boltzmann.machine import BoltzmannMachine
from ._boltzmann.potts import PottsModel
from ._diagnosis.report import Diagnosis
from ._encoder.what_where import WhatWhereEncoder
from ._engine.estimates import LogPartition
from ._models.classifier import RBMClassifier
from ._models.dbn import DBN, DBNClassifier
from ._models.mixed import MixedRBM, RBMImputer
from ._models.rbm import BernoulliRBM, GaussianRBM, SoftmaxRBM
from ._models.recommender import RBMRecommender
from ._pairwise.hopfield import HopfieldNetwork
from ._pairwise.ising import IsingModel
from ._pairwise.results import Annealed, Average, Simulation, ThermalAverages
from ._pairwise.willshaw import WillshawMemory
from ._runtime import show_config
from ._storage.saving import load
from ._version import __version__

__all__ = [
    "DBN",
    "Annealed",
    "Average",
    "BernoulliRBM",
    "BoltzmannMachine",
    "DBNClassifier",
    "Diagnosis",
    "GaussianRBM",
    "HopfieldNetwork",
    "IsingModel",
    "LogPartition",
    "MixedRBM",
    "PottsModel",
    "RBMClassifier",
    "RBMImputer",
    "RBMRecommender",
    "Simulation",
    "SoftmaxRBM",
    "ThermalAverages",
    "WhatWhereEncoder",
    "WillshawMemory",
    "__version__",
    "datasets",
    "load",
    "show_config",
]
