"""Runs the benchmarks and prints Markdown: `run.py` for all, or `run.py recovery scale` for some."""

import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parent
TARGETS = ["recovery", "scale", "counts", "corners", "calculus", "fit", "fci", "search"]
ACCURACY = [
    "accuracy",
    "lasso",
    "ablation",
    "real_tables",
    "awkward_data",
    "search_accuracy",
    "causal_claims",
    "causal_data",
    "pooled",
    "levels",
    "differences",
    "intervals",
]
GROUPS = {"targets": TARGETS, "surface": ["timings"]}


def main() -> None:
    names = [name for word in sys.argv[1:] for name in GROUPS.get(word, [word])] or [
        *TARGETS,
        "timings",
        *ACCURACY,
    ]
    failed = []
    for name in names:
        print(f"\n### {name}\n", flush=True)
        if name in TARGETS:
            print("| Work | Ours | Beside | Theirs | Speed-up |\n|---|---|---|---|---|", flush=True)
        if subprocess.run([sys.executable, FOLDER / f"{name}.py"], check=False).returncode:
            failed.append(name)
    if failed:
        sys.exit(
            f"These did not finish: {', '.join(failed)}. docs/benchmarks.md says how to install the peers."
        )


if __name__ == "__main__":
    main()
