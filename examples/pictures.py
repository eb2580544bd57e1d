"""Draws the README's two pictures into the folder that is named on the command line."""

import sys
from pathlib import Path

import pandas as pd
from demo import simulate

import ancestral as an


def main(folder: Path) -> None:
    _, data = simulate(400, 200)
    network = an.recover(pd.DataFrame(data).add_prefix("g"))
    network.plot(title="400 simulated variables, 200 rows", path=folder / "network.png")
    an.fci(an.datasets.moth(), alpha=0.05).plot(
        title="Moth catches and the weather", path=folder / "moth.png"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
