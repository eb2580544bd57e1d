"""Compares the extension module with its stubs."""

import sys
from types import ModuleType

from mypy import stubtest

from ancestral import _core

# The extension's parts are attributes and not files, so stubtest could not import them.
for name, part in vars(_core).items():
    if isinstance(part, ModuleType):
        sys.modules[f"{_core.__name__}.{name}"] = part

options = ["--mypy-config-file", "pyproject.toml", "--allowlist", ".ci/stub-exceptions.txt"]
sys.exit(stubtest.test_stubs(stubtest.parse_options([_core.__name__, *options])))
