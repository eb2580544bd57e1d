"""Gaussian models of ancestral graphs: parameters, maximum likelihood, tests and effects."""

from .chains import fit_chain_graph
from .estimation import fit
from .exclusion import edge_exclusion_deviances
from .model import Model
from .nesting import likelihood_ratio_test
from .selection import forward_selection

__all__ = [
    "Model",
    "edge_exclusion_deviances",
    "fit",
    "fit_chain_graph",
    "forward_selection",
    "likelihood_ratio_test",
]
