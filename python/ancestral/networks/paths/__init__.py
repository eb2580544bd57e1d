"""The graphs of a covariance matrix and of its inverse, and what their paths carry (Malouche 2008)."""

from .decomposition import path_decomposition
from .patterns import concentration_graph, covariance_graph
from .perfect import perfect_markov_violation

__all__ = ["concentration_graph", "covariance_graph", "path_decomposition", "perfect_markov_violation"]
