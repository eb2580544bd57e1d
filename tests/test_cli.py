import io
import os
import shlex
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import ancestral as an
from ancestral.cli import main

DATA = an.Model.random(an.Graph("a -> c, b -> c, c -> d, e"), seed=1).sample(400)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DATA.to_csv("data.csv")
    DATA.cov().to_csv("cov.csv")


def run(command):
    done = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


@pytest.mark.parametrize("name", ["recover", "upc", "skeleton", "fci", "rfci", "search"])
def test_a_learner_writes_what_the_library_finds(name):
    expected = getattr(an, name)(DATA)
    done = run(f"{name} data.csv --threads 1")
    assert done.stderr.startswith("400 observations of 5 variables")
    table = (
        pd.read_csv(io.StringIO(done.stdout)).dropna(subset="target").drop(columns="kind", errors="ignore")
    )
    pd.testing.assert_frame_equal(table, expected.table(), check_dtype=False)
    assert run(f"{name} cov.csv --n 400 -q -o a.csv -o a.dot -o a.png").output == ""
    assert an.read_graph("a.csv") == an.read_graph("a.dot") == expected.graph
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_layouts_of_the_data():
    expected = run("upc data.csv").stdout
    DATA.T.to_csv("genes.tsv.gz", sep="\t")
    DATA.assign(batch=["x", "y", "z", "x"] * 100).to_excel("study.xlsx")
    Path("tetrad.txt").write_text("400\n" + DATA.cov().to_csv(sep=" ", index=False))
    assert run("upc genes.tsv.gz --transpose").stdout == expected
    for command in "upc study.xlsx --covariates batch", "upc tetrad.txt":
        assert [row[:6] for row in run(command).stdout.split()] == [row[:6] for row in expected.split()]


def test_bootstrap_adds_frequencies():
    run("recover data.csv --bootstrap 8 --seed 3 -o edges.graphml")
    expected = an.bootstrap(an.recover, DATA, 8, 3)
    for a, b, values in nx.read_graphml("edges.graphml").edges(data=True):
        assert values["frequency"] == expected.frequency(a, b) > 0


def test_knowledge():
    DATA[["c", "d"]].to_csv("two.csv")
    assert "c,o->,d" in run("fci two.csv --tier c --tier d").stdout
    assert "d,o->,c" in run("search two.csv --not-causes c d").stdout


def test_fit_takes_edges_or_a_file_and_rows_or_a_covariance():
    expected = an.fit(an.Graph("a -> c, b -> c"), DATA)
    assert run("fit 'a -> c, b -> c' data.csv").stdout == expected.summary() + "\n"
    expected.graph.write("graph.csv")
    run("fit graph.csv cov.csv --n 400 -o estimates.csv -o fit.svg")
    np.testing.assert_allclose(pd.read_csv("estimates.csv")["estimate"], expected.table()["estimate"])


def test_a_graph_learned_from_an_array_fits_that_array():
    np.save("data.npy", DATA.to_numpy())
    run("recover data.npy -o edges.csv")
    assert "400 observations" in run("fit edges.csv data.npy").stdout


def test_convert_and_plot():
    run("convert 'b o-> a, a <-> c' --to pcalg -o amat.csv")
    run("convert amat.csv graph.dagitty --from pcalg")
    assert run("convert graph.dagitty --to text").stdout == "b o-> a\na <-> c\n"
    run("upc data.csv -o edges.csv")
    run("convert edges.csv edges.graphml")
    assert isinstance(nx.read_graphml("edges.graphml").edges["c", "d"]["partial_correlation"], float)
    run("plot edges.csv --around d -o near.svg")
    assert "positive" in Path("near.svg").read_text()
    run("plot graph.dagitty both.svg --truth 'a -> b, b -> c'")
    assert "missed (1)" in Path("both.svg").read_text()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("recover absent.csv", "absent.csv: No such file"),
        ("recover holes.csv -o old.csv", "--missing drop"),
        ("recover cov.csv", "--n"),
        ("recover cov.csv --covariance", "--n"),
        ("recover numbers.csv", "--no-header"),
        ("recover data.csv -o no/edges.csv", "No such folder"),
        ("recover data.csv -o .", "folder"),
        ("recover data.csv -o data.csv", "is an input"),
        ("recover data.csv -o edges.docx", ".graphml"),
        ("fci data.csv --tier a,zz --tier b", "'zz'"),
        ("fit 'a -> zz' data.csv", "'zz'"),
        ("convert '\"a b\" -> c' -o old.csv -o new.tetrad", "'a b'"),
        ("convert cov.csv", "name its coding"),
        ("plot 'a -> b' -o old.csv", ".png"),
    ],
)
def test_an_error_is_one_line_and_writes_nothing(command, cause):
    DATA.mask(DATA > 2).to_csv("holes.csv")
    DATA.set_axis(range(1, 6), axis=1).to_csv("numbers.csv", index=False)
    Path("old.csv").write_text("old")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert (done.exit_code, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert cause in done.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("name", main.commands)
def test_help_has_examples_whose_options_exist(name):
    examples = [line for line in run(f"{name} --help").stdout.splitlines() if f"  ancestral {name} " in line]
    assert examples
    for example in examples:
        main.commands[name].make_context(name, shlex.split(example)[2:])


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "ancestral", "fit", "-h"], capture_output=True
    )
    assert done.returncode == 0
    assert b"click" in done.stderr and b"numpy" not in done.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdin")
def test_pipes():
    command = [sys.executable, "-m", "ancestral", "upc", "-", "-o", "/dev/stdout"]
    done = subprocess.run(command, input=DATA.to_csv(), capture_output=True, text=True)
    assert done.stdout == run("upc data.csv").stdout
