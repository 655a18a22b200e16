"""Fully connected models of data: the Boltzmann machine and the Potts model."""
