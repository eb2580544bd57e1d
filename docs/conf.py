"""Builds the manual as a site, with a reference from the docstrings: ``make docs``."""

import re
from pathlib import Path

import ancestral

FOLDER = Path(__file__).parent

project = "ancestral"
release = ancestral.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False

myst_enable_extensions = ["dollarmath", "html_image"]
myst_heading_anchors = 4

templates_path = ["templates"]
exclude_patterns = ["templates"]
default_role = "py:obj"
autosummary_ignore_module_all = False
autosummary_imported_members = True
autodoc_typehints = "none"
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_rtype = False


def open_with_the_readme(app, name, source):
    """The front page is the README, and the contents follow the order in which it links to the pages."""
    if name != "index":
        return
    readme = (FOLDER.parent / "README.md").read_text(encoding="utf-8")
    linked = re.findall(r"\]\(docs/([\w-]+)\.md", readme[readme.rfind("\n## ") :])
    pages = dict.fromkeys([*linked, *sorted(page.stem for page in FOLDER.glob("*.md"))])
    contents = "\n".join(page for page in pages if page != "index")
    readme = re.sub(r"</?p>", "", readme)
    readme = re.sub(r'(\]\(|src=")(?!https?:|#)', r"\1../", readme).replace("../docs/", "")
    source[0] = f"{readme}\n```{{toctree}}\n:hidden:\n{contents}\nreference\n```\n"


def setup(app):
    app.connect("source-read", open_with_the_readme)
