"""Ctrl-C in the middle of a call."""

import threading
from contextlib import contextmanager

import pytest


@contextmanager
def stopped_by(interrupt, *arguments):
    """The block must end with the KeyboardInterrupt that `interrupt` causes after 0.3 s."""
    timer = threading.Timer(0.3, interrupt, arguments)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        timer.cancel()
