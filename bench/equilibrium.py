"""Equilibrium on the defaults, against exact values: how near, how soon, and how honest."""

import time
import warnings

import numpy as np
from scipy import stats
from scipy.special import logsumexp

import boltzcore as bc
from bench._harness import run_by_name
from tests import spin_oracle as oracle

CRITICAL = 2 / np.log(1 + np.sqrt(2))
