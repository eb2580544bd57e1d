"""`skeleton`, `upc` and `recover`, from the raw array to the result, beside their peers."""

import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np

import ancestral as an
from baseline import recovery as baseline
from harness import peak_megabytes, peer, report, report_memory, seconds
from simulate import dag_rows

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

PC = """
import sys, time, andrey, numpy
rows, start = numpy.load("rows.npy"), time.perf_counter()
andrey.pc(rows, alpha=float(sys.argv[1]))
print(time.perf_counter() - start)
"""
HUGE = """
suppressMessages(library(huge)); rows <- as.matrix(read.csv("rows.csv", header = FALSE))
once <- function() system.time(huge.select(huge(rows, method = "mb", verbose = FALSE), verbose = FALSE))[[3]]
cat(min(once(), once()))
"""


def corrcoef(rows: np.ndarray) -> float:
    return seconds(lambda: np.corrcoef(rows, rowvar=False))


def andrey(rows: np.ndarray, alpha: float) -> float:
    np.save("rows.npy", rows)
    return peer(PC, alpha)


def simulated() -> None:
    rows, _ = dag_rows(5000, 200, seed=1)
    work, ours = "`skeleton`, p = 5,000, n = 200, alpha 0.001", seconds(lambda: an.skeleton(rows, 0.001))
    report(work, ours, "`numpy.corrcoef`", corrcoef(rows), 2)
    report(work, ours, "andrey-core", andrey(rows, 0.001), 300)
    report_memory(
        work,
        peak_megabytes("import ancestral, numpy; ancestral.skeleton(numpy.load('rows.npy'), 0.001)"),
        300,
    )

    rows, _ = dag_rows(1000, 200, seed=1)
    np.savetxt("rows.csv", rows, delimiter=",")
    report(
        "`recover`, p = 1,000, n = 200",
        seconds(lambda: an.recover(rows)),
        "huge",
        peer(HUGE, language="R"),
        80,
    )

    rows, _ = dag_rows(200, 200, seed=1)

    def plain() -> object:
        return baseline.upc(200, baseline.fisher_z(baseline.correlation_matrix(rows.tolist()), 200, 0.01))

    report(
        "`upc`, p = 200, n = 200",
        seconds(lambda: an.upc(rows), most=2000),
        "pure Python",
        seconds(plain),
        1000,
    )


def real() -> None:
    genes, stocks = (
        np.loadtxt(DATA / f"{name}.csv", delimiter=",", skiprows=1)
        for name in ("riboflavin", "stock_returns")
    )
    skeleton, recover, floor = (
        seconds(lambda: an.skeleton(genes)),
        seconds(lambda: an.recover(genes)),
        corrcoef(genes),
    )
    report("`skeleton`, riboflavin, 71 x 4,088", skeleton, "`numpy.corrcoef`", floor, 1 / 2)
    report("`recover`, riboflavin", recover, "`numpy.corrcoef`", floor, 1 / 10)
    skeleton = seconds(lambda: an.skeleton(stocks))
    report(
        "`skeleton`, stock returns, 1,257 x 452",
        skeleton,
        "andrey-core on 38 stocks",
        andrey(stocks[:, ::12], 0.01),
        1 / 2,
    )
    report("`recover`, stock returns", seconds(lambda: an.recover(stocks)), "our `skeleton`", skeleton, 10)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        simulated()
        if DATA.is_dir():
            real()
        else:
            print(f"The real data are skipped: {DATA} is absent.")


if __name__ == "__main__":
    main()
