"""FCI beside the fastest peers' FCI, on 1,000 rows with a tenth of the variables hidden."""

import tempfile
from pathlib import Path

import numpy as np

import ancestral as an
from harness import peer, report, seconds
from simulate import dag_rows

PEERS = """
import json, sys, time, andrey, numpy, pandas, tetrad_port
rows = numpy.load(sys.argv[1])
frame = pandas.DataFrame(rows).add_prefix("x")
calls = {"andrey-core": lambda: andrey.fci(rows, alpha=0.01)}
if rows.shape[1] <= 100:  # it is far behind on more
    calls["tetrad-port"] = lambda: tetrad_port.TetradPort().run_fci(frame, alpha=0.01)
def once(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start
print(json.dumps(min((min(once(call), once(call)), name) for name, call in calls.items())))
"""


def compare(p: int, path: Path) -> None:
    rows = np.ascontiguousarray(dag_rows(p + p // 10, 1000, seed=1)[0][:, :p])
    np.save(path, rows)
    theirs, name = peer(PEERS, path)
    report(f"`fci`, p = {p}", seconds(lambda: an.fci(rows)), f"{name} FCI", theirs, 30)
    report(f"`rfci`, p = {p}", seconds(lambda: an.rfci(rows)), f"{name} FCI", theirs)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for p in 100, 500:
            compare(p, Path(folder) / "rows.npy")


if __name__ == "__main__":
    main()
