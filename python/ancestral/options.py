"""Checks of the options that many functions share."""

from numbers import Integral, Real

from .errors import DataError


def check_probability(name: str, value: object) -> None:
    """Refuse anything but a number strictly between 0 and 1."""
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise DataError(f"{name} must be a number between 0 and 1, not {value!r}")


def checked_count(name: str, value: object) -> int | None:
    """None, or a whole number from 0 up."""
    if value is None:
        return None
    if isinstance(value, bool) or not (isinstance(value, Integral) and int(value) >= 0):
        raise DataError(f"{name} must be a whole number from 0 up, not {value!r}")
    return min(int(value), 2**31)
