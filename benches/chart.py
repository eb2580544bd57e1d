"""Draws the speed-ups over other tools that docs/benchmarks.md lists: `chart.py`, after updating them."""

from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parents[1] / "docs"
PEERS = ("andrey-core", "andrey-core FCI", "huge", "ciflypy", "dagitty toMAG", "ggm", "FLOP, 20 restarts")


def main() -> None:
    lines = (DOCS / "benchmarks.md").read_text().replace("`", "").splitlines()
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
    rows = [
        row for row in rows if len(row) == 5 and row[2] in PEERS and float(row[4][:-1].replace(",", "")) > 1
    ]
    speedups = [float(row[4].rstrip("x").replace(",", "")) for row in rows]
    figure = Figure(figsize=(9, 0.3 * len(rows) + 1), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(range(len(rows)), [speedup - 1 for speedup in speedups], left=1, color="#3b6ea5")
    axes.bar_label(
        bars, [f"{s:,.0f} times {row[2]}" for s, row in zip(speedups, rows, strict=True)], padding=4
    )
    axes.set_yticks(range(len(rows)), [row[0] for row in rows])
    axes.set(xscale="log", xlim=(1, 60 * max(speedups)), xlabel="speed-up over the peer")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "images" / "speed.png", dpi=110)


if __name__ == "__main__":
    main()
