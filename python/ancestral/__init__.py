"""Gaussian graphical models: large networks from few rows, and ancestral graphs for hidden variables."""

from importlib import import_module
from typing import TYPE_CHECKING

from ._core import __version__ as __version__

if TYPE_CHECKING:
    from . import datasets as datasets
    from .data.covariance import Covariance as Covariance
    from .discovery.constraints import fci as fci
    from .discovery.constraints import rfci as rfci
    from .discovery.knowledge import Knowledge as Knowledge
    from .discovery.scores import search as search
    from .errors import DataError as DataError
    from .errors import DataWarning as DataWarning
    from .errors import GraphError as GraphError
    from .estimator import NetworkEstimator as NetworkEstimator
    from .files.covariances import read_covariance as read_covariance
    from .files.graphs import read_graph as read_graph
    from .files.tables import read_data as read_data
    from .graphs.comparison import compare as compare
    from .graphs.graph import Graph as Graph
    from .graphs.oracle import Oracle as Oracle
    from .learning.correlation import partial_correlation as partial_correlation
    from .learning.correlation import partial_correlations as partial_correlations
    from .learning.levelwise import skeleton as skeleton
    from .learning.levelwise import upc as upc
    from .learning.recovery import recover as recover
    from .learning.stability import bootstrap as bootstrap
    from .models import Model as Model
    from .models import edge_exclusion_deviances as edge_exclusion_deviances
    from .models import effect as effect
    from .models import fit as fit
    from .models import fit_chain_graph as fit_chain_graph
    from .models import forward_selection as forward_selection
    from .models import likelihood_ratio_test as likelihood_ratio_test
    from .paths import concentration_graph as concentration_graph
    from .paths import covariance_graph as covariance_graph
    from .paths import path_decomposition as path_decomposition
    from .paths import perfect_markov_violation as perfect_markov_violation

# A name is imported from its module on first use, so that a program pays only for what it calls.
_MODULES = {
    "data.covariance": ["Covariance"],
    "discovery.constraints": ["fci", "rfci"],
    "discovery.knowledge": ["Knowledge"],
    "discovery.scores": ["search"],
    "errors": ["DataError", "DataWarning", "GraphError"],
    "estimator": ["NetworkEstimator"],
    "files.covariances": ["read_covariance"],
    "files.graphs": ["read_graph"],
    "files.tables": ["read_data"],
    "graphs.comparison": ["compare"],
    "graphs.graph": ["Graph"],
    "graphs.oracle": ["Oracle"],
    "learning.correlation": ["partial_correlation", "partial_correlations"],
    "learning.levelwise": ["skeleton", "upc"],
    "learning.recovery": ["recover"],
    "learning.stability": ["bootstrap"],
    "models": [
        "Model",
        "edge_exclusion_deviances",
        "effect",
        "fit",
        "fit_chain_graph",
        "forward_selection",
        "likelihood_ratio_test",
    ],
    "paths": ["concentration_graph", "covariance_graph", "path_decomposition", "perfect_markov_violation"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = ["datasets", *_HOMES]


def __getattr__(name: str) -> object:
    if name == "datasets":
        return import_module(".datasets", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    return value


def __dir__() -> list[str]:
    return sorted(__all__)
