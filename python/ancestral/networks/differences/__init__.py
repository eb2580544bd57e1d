"""The pairs whose dependence differs between two groups of rows."""

from .difference import Difference, difference

__all__ = ["Difference", "difference"]
