"""Prints the tables of docs/timings.md: all of them, in about five minutes, or those that are named."""

import sys
import tempfile
import warnings
from contextlib import chdir
from importlib import import_module

from surface import FAMILIES, print_table


def main(*names: str) -> None:
    for topic in "learning", "graphs", "models", "files":
        import_module(f"surface.{topic}")
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in names or FAMILIES:
            print_table(name)


if __name__ == "__main__":
    main(*sys.argv[1:])
