"""Total causal effects, on a graph that was drawn or over those that a learner finds plausible."""

from .plausible import remember_plausible
from .readings import PlausibleGraph
from .result import Effect, Reading

__all__ = ["Effect", "PlausibleGraph", "Reading", "remember_plausible"]
