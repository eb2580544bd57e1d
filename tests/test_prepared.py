"""Every function sees the data as the learner did."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import ancestral as an
import spoiled as s
from simulate import dag_rows

each = pytest.mark.parametrize


@pytest.fixture
def sites():
    rng = np.random.default_rng(0)
    site, (a, b, e, f) = rng.integers(4, size=3000), rng.standard_normal((4, 3000))
    x = a + b + 2 * site + e
    return pd.DataFrame({"a": a, "b": b, "x": 10 * x, "y": 0.3 * x - 2 * site + f, "site": site})


@each("learn", [an.recover, an.upc, an.fci, an.rfci, an.search])
def test_a_learner_takes_and_holds_prepared_data(learn):
    rows = s.spoil(dag_rows(6, 300, 0)[0], [s.serial, s.skewed, s.gaps], 0)
    found, data = learn(rows), an.prepare(rows)
    assert learn(data).graph == found.graph == learn(found.data).graph
    assert found.data.notes == data.notes == found.notes[: len(data.notes)]
    with pytest.raises(an.DataError, match=r"prepared already.*'factors'"):
        learn(data, factors=1)


def test_fit_and_effect_adjust_as_the_learner_did(sites):
    found = an.fci(sites, covariates="site")
    for graph in found.graph, pickle.loads(pickle.dumps(found.graph)):
        assert an.effect(graph, sites, "x", "y").estimate == pytest.approx(0.03, abs=0.005)
        assert an.fit(graph, sites).bic == pytest.approx(an.fit(graph, found.data).bic)
    drawn = an.Graph(found.graph.edges, kind="pag")
    assert drawn == found.graph
    assert an.fit(drawn, sites, covariates="site").bic == pytest.approx(an.fit(found.graph, sites).bic)
    assert an.fit(drawn, sites).p_value < 1e-6 < an.fit(found.graph, sites).p_value


def test_held_out_rows_get_the_same_treatment():
    rows = np.exp(np.random.default_rng(0).standard_normal((420, 3)).cumsum(axis=1) / 3)
    graph = an.upc(rows[:400]).graph
    assert an.prepare(rows[400:]).notes == ()
    assert "normal scores" in an.fit(graph, rows[400:]).notes[0]


def test_fit_leaves_out_what_the_learner_set_aside():
    frame = pd.DataFrame(dag_rows(5, 200, 0)[0], columns=[*"abcde"])
    with pytest.warns(an.DataWarning):
        graph = an.upc(frame.assign(flat=1, twin=-frame.a)).graph
    fitted = an.fit(graph, frame.assign(flat=1, twin=-frame.a))
    assert fitted.bic == pytest.approx(an.fit(an.upc(frame).graph, frame).bic)
    assert "leaves out 'flat', 'twin'" in fitted.notes[-1]


def test_a_part_keeps_the_treatment_of_the_whole():
    data = an.prepare(s.spoil(dag_rows(8, 400, 0)[0], [s.serial], 0))
    part = data.take(np.arange(0, 400, 2))
    assert (part.n, part.notes) == (200, data.notes)
    np.testing.assert_allclose(np.corrcoef(part.values().T), np.corrcoef(data.values()[::2].T))


def test_bootstrap_draws_whole_groups():
    seen, litter = [], np.arange(120) // 4

    def method(rows):
        seen.append(rows[:, 0])
        return an.Graph(nodes=[0, 1])

    an.bootstrap(method, np.column_stack([litter, np.arange(120)]), 5, groups=litter)
    assert len(seen) == 5 and all(set(np.unique(drawn, return_counts=True)[1]) == {4} for drawn in seen)


def test_prepared_data_survive_a_pickle():
    data = an.prepare(s.spoil(dag_rows(8, 300, 0)[0], [s.items, s.gaps], 0))
    assert an.upc(pickle.loads(pickle.dumps(data))).table().equals(an.upc(data).table())


def test_sparse_frames_and_anndata():
    table = s.spoil(dag_rows(20, 300, 0)[0], [s.counts], 0).astype(float)
    batch, labels = np.arange(300) % 3, [f"g{j}" for j in range(20)]
    expected = an.upc(pd.DataFrame(table, columns=labels), covariates=batch).graph
    frame = pd.DataFrame.sparse.from_spmatrix(sparse.csr_matrix(table), columns=labels)
    assert an.upc(frame, covariates=batch).graph == expected
    anndata = pytest.importorskip("anndata")
    described = pd.DataFrame({"batch": batch}, index=[f"c{i}" for i in range(300)])
    found = an.upc(
        anndata.AnnData(sparse.csr_matrix(table), described, pd.DataFrame({"length": 7}, labels)),
        covariates="batch",
    )
    assert found.graph == expected and set(found.data.columns.length) == {7}


def test_every_study_runs_as_it_comes(shared):
    for path in (shared / "data/studies").glob("*.csv.gz"):
        # One study has the names of its samples in a first column with no header.
        data = an.prepare(frame := pd.read_csv(path).drop(columns="Unnamed: 0", errors="ignore"))
        assert data.variables.labels == tuple(sorted(frame)) and data.effective_rows > len(frame) / 12


def test_copies_of_a_selected_variable_leave_the_pag_legal():
    rows = an.Model.random(an.Graph("a -- b, b -- c, c -- d, d -- a")).sample(20_000)
    with pytest.warns(an.DataWarning, match="Duplicate"):
        graph = an.fci(rows.assign(twin=rows.a)).graph
    assert ("a", "--", "twin") in graph.edges and graph.is_pag()
