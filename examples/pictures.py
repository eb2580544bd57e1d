"""Draws the manual's pictures into the folder that is named on the command line."""

import contextlib
import re
import sys
import tempfile
from pathlib import Path

import pandas as pd
from demo import simulate
from PIL import Image

import ancestral as an

DOCS = Path(__file__).resolve().parents[1] / "docs"
# A page of the manual, the picture that its code draws, and that picture's name in the manual.
DRAWN_BY_PAGES = [
    ("genes.md", "overview.png", "modules.png"),
    ("questionnaire.md", "items.png", "items.png"),
    ("time.md", "diary.png", "diary.png"),
]


def keep(source: Path, target: Path) -> None:
    """At a size and with a number of colors that suit a repository."""
    image = Image.open(source).convert("RGB")
    image.thumbnail((1200, 1200), Image.Resampling.LANCZOS)
    image.quantize(method=Image.Quantize.FASTOCTREE).save(target, optimize=True)


def main(folder: Path) -> None:
    _, data = simulate(400, 200)
    network = an.recover(pd.DataFrame(data).add_prefix("g"))
    network.plot(title="400 simulated variables, 200 rows", path=folder / "network.png")
    keep(folder / "network.png", folder / "network.png")
    an.fci(an.datasets.moth(), alpha=0.05).plot(
        title="Moth catches and the weather", path=folder / "moth.png"
    )
    for page, drawn, name in DRAWN_BY_PAGES:
        blocks = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            exec("\n".join(blocks), {})
            keep(Path(drawn), folder / name)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
