import pytest

import ancestral


@pytest.fixture(autouse=True)
def docstring_examples_run_as_if_pasted(request, monkeypatch):
    """They see no name of their module, only ``an``, and write their files to a scratch folder."""
    if isinstance(request.node, pytest.DoctestItem):
        request.node.dtest.globs.clear()
        request.node.dtest.globs.update(__name__="__main__", an=ancestral)
        monkeypatch.chdir(request.getfixturevalue("tmp_path"))
