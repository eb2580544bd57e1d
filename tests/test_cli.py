import inspect
import io
import os
import shlex
import socket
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
from ancestral.preparation.options import LearnerOptions
from panels import LINKS, SERIES, into_present, panel
from tables import assert_same_table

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
        pd.read_csv(io.StringIO(done.stdout))
        .dropna(subset="target")
        .drop(columns=["kind", "learned"], errors="ignore")
    )
    assert_same_table(table, expected.table(), check_dtype=False, check_exact=False)
    assert run(f"{name} cov.csv --n 400 -q -o a.csv -o a.dot -o a.png").output == ""
    assert an.read_graph("a.csv") == an.read_graph("a.dot") == expected.graph
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_excluded_pairs_module_scores_and_communities():
    Path("pairs.tsv").write_text("c\ta\nb\tsun\n")
    done = run("recover data.csv --exclude pairs.tsv --module-scores scores.csv -o edges.csv")
    expected = an.recover(DATA, exclude=[("a", "c")])
    assert an.read_graph("edges.csv") == expected.graph != an.recover(DATA).graph
    assert "1 of the lines of pairs.tsv" in done.stderr
    np.testing.assert_allclose(pd.read_csv("scores.csv", index_col="row"), expected.module_scores())
    run("recover data.csv --exclude edges.csv -o rest.csv")
    assert an.read_graph("rest.csv").edges == (("a", "--", "c"),)
    found = pd.read_csv(io.StringIO(run("variables edges.csv --communities type").stdout))
    assert not found["bridge_strength"].any() and found["predictability"].max() > 0


def test_layouts_of_the_data():
    expected = run("upc data.csv").stdout
    DATA.T.to_csv("genes.tsv.gz", sep="\t")
    DATA.assign(batch=["x", "y", "z", "x"] * 100).to_excel("study.xlsx")
    Path("tetrad.txt").write_text("400\n" + DATA.cov().to_csv(sep=" ", index=False))
    assert run("upc genes.tsv.gz --transpose").stdout == expected
    for command in "upc study.xlsx --covariates batch", "upc tetrad.txt":
        assert [row[:5] for row in run(command).stdout.split()] == [row[:5] for row in expected.split()]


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
    np.testing.assert_allclose(
        pd.read_csv("estimates.csv")["estimate"], expected.table()["estimate"], equal_nan=False
    )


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
        ("recover holes.csv --missing error -o old.csv", "'a'"),
        ("recover genes.csv", "--transpose or --no-transpose"),
        ("recover data.csv --drop zz", "'zz'"),
        ("recover data.csv --variables old.csv -o old.csv", "two outputs"),
        ("recover data.csv --centralities c.csv", "--bootstrap"),
        ("recover data.csv --time a", "--lags"),
        ("recover data.csv --observations cov.csv --groups a,site", "'site'"),
        ("difference data.csv --by a", "two values"),
        ("effect 'a -> c' data.csv a c --tier a", "--tier"),
        ("convert old.csv --from csv", "header"),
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
    DATA.T.to_csv("genes.csv", index_label="gene")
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


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdout")
def test_standard_input_may_be_a_socket():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        command = [sys.executable, "-m", "ancestral", "upc", "-", "-o", "/dev/stdout"]
        with subprocess.Popen(command, stdin=theirs, stdout=subprocess.PIPE, text=True) as process:
            ours.sendall(DATA.to_csv().encode())
            ours.shutdown(socket.SHUT_WR)
            assert process.stdout.read() == run("upc data.csv").stdout


def test_standard_input_may_hold_a_covariance_or_a_graph():
    tetrad = "400\n" + DATA.cov().to_csv(sep=" ", index=False)
    assert CliRunner().invoke(main, ["upc", "-"], tetrad).stdout == run("upc cov.csv --n 400").stdout
    assert CliRunner().invoke(main, ["convert", "-"], "a o-> b").stdout == "source,edge,target\na,o->,b\n"


def table_of(command):
    return pd.read_csv(io.StringIO(run(command).stdout))


@pytest.mark.parametrize(
    "name", [name for name, c in main.commands.items() if "sheet" in [p.name for p in c.params]]
)
def test_every_command_that_takes_data_has_the_shared_flags(name):
    flags = {flag for parameter in main.commands[name].params for flag in parameter.opts}
    assert flags >= {"--test", "--missing", "--covariates", "--factors", "--groups", "--rows"}
    assert flags >= {f"--{name.replace('_', '-')}" for name in LearnerOptions.__annotations__}


@pytest.mark.parametrize("graph", ["edges.csv", "edges.graphml", "printed.csv", "converted.tsv"])
def test_fit_adjusts_as_the_learner_did(graph):
    site = np.arange(400) % 4
    frame = DATA.add(3.0 * site, axis=0).assign(site=pd.Series(site).map("s{}".format))
    frame.to_csv("sites.csv", index=False)
    Path("printed.csv").write_text(
        run("upc sites.csv --covariates site -o - -o edges.csv -o edges.graphml").stdout
    )
    run("convert edges.graphml converted.tsv")
    expected = an.fit(an.upc(frame, covariates="site").graph, frame)
    found = table_of(f"fit {graph} sites.csv -o -")
    np.testing.assert_allclose(
        sorted(found["estimate"]), sorted(expected.table()["estimate"]), rtol=1e-5, equal_nan=False
    )


def test_a_table_of_observations_is_matched_by_name():
    named = DATA.set_axis([f"s{i}" for i in range(400)])
    named.drop(columns="c").to_csv("rows.csv")
    named[["c", "e"]].iloc[::-1].rename(columns={"e": "unused"}).to_csv("sheet.csv")
    found = table_of("upc rows.csv --observations sheet.csv --covariates c")
    expected = table_of("upc data.csv --covariates c")
    assert_same_table(found.dropna(subset="target"), expected.dropna(subset="target"), check_exact=False)
    assert found.iloc[0, :3].tolist() == ["a", "--", "b"]


def test_variables_pass_through_files():
    run("recover data.csv --intervals --variables variables.csv -o edges.csv")
    expected = an.recover(DATA)
    run("convert edges.csv edges.graphml")
    for found in pd.read_csv("variables.csv"), table_of("variables edges.graphml"):
        np.testing.assert_allclose(
            found.set_index("variable").strength[list(DATA)], expected.variables().strength, equal_nan=False
        )
    network = nx.read_graphml("edges.graphml")
    assert dict(network.nodes(data="module")) == expected.variables().module.to_dict()
    for row in expected.intervals().itertuples():
        assert network.edges[row.source, row.target]["lower"] == pytest.approx(row.lower)


def test_regulators_and_ranking():
    Path("regulators.txt").write_text("d\nabsent\n")
    done = run("recover data.csv --regulators regulators.txt --regulators e --ranking pairs.csv --top 5")
    expected = an.recover(DATA, regulators=["d", "e"]).ranking(5)
    found = pd.read_csv("pairs.csv", converters={"score": float})
    assert_same_table(found, expected, check_dtype=False, check_categorical=False)
    assert "'absent'" in done.stderr


def test_difference_of_two_files_or_by_a_column():
    other = DATA[200:].assign(e=DATA.e + 2 * DATA.a)
    DATA[:200].to_csv("first.csv")
    other.to_csv("second.csv")
    pd.concat([other.assign(arm="treated"), DATA[:200].assign(arm="control")]).to_csv("both.csv")
    found = table_of("difference both.csv --by arm").dropna(subset="target")
    best = found.loc[found["score"].idxmax()]
    assert {best["source"], best["target"]} == {"a", "e"} and best["difference"] > 0.3
    assert_same_table(table_of("difference first.csv second.csv").dropna(subset="target"), found)


def test_lags_put_the_past_first():
    x = np.random.default_rng(0).standard_normal((2, 600))
    pd.DataFrame({"stress": x[0], "sleep": x[1] + np.roll(x[0], 1), "who": np.arange(600) // 200}).to_csv(
        "diary.csv"
    )
    found = table_of("fci diary.csv --lags 1 --groups who --not-adjacent stress sleep").dropna(
        subset="target"
    )
    assert found[["source", "target"]].to_numpy().tolist() == [["stress_lag1", "sleep"]]


def test_a_knowledge_file_adds_to_the_flags():
    Path("known.txt").write_text("/knowledge\naddtemporal\n1 a b\n2 c\n")
    run("search data.csv --no-hidden --knowledge known.txt --adjacent d e -o found.dagitty")
    found = an.read_graph("found.dagitty")
    assert found.kind == "cpdag" and found.parents("c") == {"a", "b"} and "e" in found.adjacent("d")


def test_effect_in_a_drawn_and_in_a_learned_graph():
    expected = an.effect(an.Graph("a -> c, c -> d"), DATA, "c", "d", level=0.9)
    assert run("effect 'a -> c, c -> d' data.csv c d --level 0.9").stdout == expected.summary() + "\n"
    assert run("effect fci data.csv c d").stdout == an.fci(DATA).effect("c", "d").summary() + "\n"


def test_further_tables_of_a_fit():
    run("fit 'a -> c, c -> d, b' data.csv --modification-indices absent.csv --independences tests.csv")
    assert {*pd.read_csv("absent.csv").iloc[0][["source", "target"]]} == {"b", "c"}
    assert pd.read_csv("tests.csv").p_value.min() < 1e-6


def test_prepare_lists_the_columns():
    DATA.assign(flat=1).rename(columns={"a": "=a"}).to_csv("flat.csv")
    assert "'flat'" in run("prepare flat.csv -o columns.csv").stdout
    assert pd.read_csv("columns.csv").variable.tolist() == ["'=a", *DATA.columns[1:], "flat"]


def test_level_is_that_of_the_groups_or_of_the_intervals():
    rows = (DATA + DATA[:100].to_numpy().repeat(4, 0)).assign(site=np.arange(400) // 4)
    rows.to_csv("sites.csv", index=False)
    run("upc sites.csv --groups site --level between -o edges.csv")
    expected = an.upc(rows, groups="site", level="between")
    assert an.read_graph("edges.csv") == expected.graph
    assert run("fit edges.csv sites.csv --level 0.9").stdout == an.fit(expected, rows).summary(0.9) + "\n"
    effect = an.effect(an.Graph("c -> d"), expected.data, "c", "d", level=0.8)
    found = run("effect 'c -> d' sites.csv c d --groups site --level between --level 0.8").stdout
    assert found.startswith("The total effect of 'c' on 'd' is") and "between their means" in found
    assert "80% interval" in found and float(found.split()[8]) == pytest.approx(effect.estimate, abs=0.05)
    for command in "upc sites.csv --level 0.9", "fit edges.csv sites.csv --level across":
        assert CliRunner().invoke(main, shlex.split(command)).exit_code == 2


def test_types_and_missing_values_by_column():
    rows = DATA.round().assign(e=np.where(np.arange(400) % 10, DATA.e.round(), 1))
    rows.to_csv("coded.csv", index=False)
    found = run("prepare coded.csv --types a,b number --types c nominal --missing-values-in d,e 1,2").stdout
    types = {"a": "number", "b": "number", "c": "nominal"}
    expected = an.prepare(rows, types=types, missing_values={"d": [1, 2], "e": [1, 2]})
    assert found == f"{expected}\n" != f"{an.prepare(rows, types=types)}\n"


def test_a_layer_and_a_depth_of_an_anndata():
    anndata, rng = pytest.importorskip("anndata"), np.random.default_rng(0)
    depth = rng.lognormal(0, 0.5, 400)
    counts = rng.poisson(20 * depth[:, None] * np.exp(DATA / 3)).astype(float)
    counts[::40, 0] = -1
    cells = anndata.AnnData(DATA.set_axis(DATA.index.astype(str)), layers={"counts": counts})
    cells.obs["total"] = depth
    with anndata.settings.override(allow_write_nullable_strings=True):
        cells.write_h5ad("cells.h5ad")
    found = run("recover cells.h5ad --layer counts --depth total --missing-values -1 -o edges.csv").stderr
    expected = an.recover(cells, layer="counts", depth="total", missing_values=-1)
    assert an.read_graph("edges.csv") == expected.graph and "0.5% of the cells are missing" in found
    assert run("fit edges.csv cells.h5ad").stdout == an.fit(expected, cells).summary() + "\n"


@pytest.mark.parametrize("columns", [["date", *SERIES], [*SERIES, "date"]])
def test_time_may_be_dates_newest_first(columns):
    rows = panel(1, 800, 0).assign(date=pd.date_range("2020-01-01", periods=800))
    rows[columns].iloc[::-1].drop(index=[9, 99]).to_csv("days.csv", index=False)
    assert run("search days.csv --lags 1 --time date -o links.csv").stderr.startswith("795 observations")
    assert into_present(an.read_graph("links.csv")) == LINKS


def test_lags_take_several_groups_and_covariates():
    rows = panel(30, 60, 0).assign(heat=np.random.default_rng(0).standard_normal(1800))
    rows.assign(day=np.arange(1800) // 180).to_csv("diary.csv", index=False)
    summary = run("search diary.csv --lags 1 --groups id,day --covariates heat -o links.csv").stderr
    assert "The 1,500 rows are in 30 groups" in summary and "'heat_lag1'" in summary
    assert into_present(an.read_graph("links.csv")) == LINKS


@pytest.mark.parametrize("name", ["recover", "upc", "skeleton", "fci", "rfci", "search"])
def test_a_negative_control_is_printed_beside_the_real_result(name):
    done = run(f"{name} data.csv --negative-control --seed 3 -q")
    seeded = {"seed": 3} if "seed" in inspect.signature(getattr(an, name)).parameters else {}
    assert done.stderr == getattr(an, name)(DATA, **seeded).negative_control(3).summary() + "\n"
    assert done.stdout == run(f"{name} data.csv --seed 3 -q").stdout


@pytest.mark.filterwarnings("always::ancestral.DataWarning")
@pytest.mark.parametrize(
    "command",
    [
        "prepare flat.csv",
        "recover flat.csv --bootstrap 2 --intervals --variables items.csv",
        "search flat.csv",
        "fci flat.csv",
        "effect search flat.csv c d",
        "difference flat.csv flat.csv --permutations 19",
    ],
)
def test_a_constant_column_is_noted_once(command):
    DATA.assign(flat=1).to_csv("flat.csv")
    assert run(command).output.count("'flat'") == 1
