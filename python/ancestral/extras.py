"""Packages that only some features need."""

from importlib.util import find_spec

_MODULES = {
    "anndata": ["anndata"],
    "excel": ["python_calamine"],
    "html": ["bokeh", "matplotlib", "pygraphviz"],
    "networkx": ["networkx"],
    "parquet": ["pyarrow"],
    "survey": ["pyreadstat"],
    "plot": ["matplotlib", "pygraphviz"],
}


def absent(extra: str) -> list[str]:
    """The modules of an extra that are not installed."""
    return [module for module in _MODULES[extra] if find_spec(module) is None]


def require(extra: str) -> None:
    """Say how to install an extra, unless it is there."""
    if modules := absent(extra):
        raise ImportError(
            f"this needs {', '.join(modules)}; install ancestral with its {extra!r} extra: "
            f'pip install ".[{extra}]" in its source folder'
        )
