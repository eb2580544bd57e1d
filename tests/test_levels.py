"""The networks within and between groups, and rows that depend on each other without being declared."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import ancestral as an
from panels import SERIES, panel


def pairs(graph):
    return {"".join(sorted(map(str, (a, b)))) for a, _, b in graph.edges}


def pupils(seed):
    """In classes of unequal size, numbered anew in each school. a and b are tied within, c and d between."""
    rng = np.random.default_rng(seed)
    classes = np.arange(300).repeat(rng.integers(2, 12, 300))
    within, between = rng.standard_normal((len(classes), 4)), rng.standard_normal((300, 4))
    within[:, 1] += 0.9 * within[:, 0]
    between[:, 3] += 0.7 * between[:, 2]
    rows = pd.DataFrame(within + between[classes], columns=[*"abcd"])
    return rows.assign(school=classes // 5, room=classes % 5).sample(frac=1, random_state=0)


@pytest.mark.parametrize("learner", [an.recover, an.upc, an.skeleton, an.search, an.fci, an.rfci])
def test_each_level_has_its_own_graph_and_rows(learner):
    rows, options = (
        pupils(0),
        {"groups": ["school", "room"]} | ({"fdr": 0.01} if learner is an.recover else {}),
    )
    within, between = learner(rows, **options), learner(rows, level="between", **options)
    assert pairs(within.graph) == {"ab"} and pairs(between.graph) == {"cd"}
    assert between.data.effective_rows <= 300 and 1400 < within.data.effective_rows <= len(rows) - 299


def test_the_noise_in_the_means_is_taken_out():
    found = []
    for seed in range(10):
        data = an.prepare(pupils(seed), groups=["school", "room"], level="between")
        found.append(an.partial_correlations(data, [("a", "b"), ("c", "d")]).r)
    # The plain means have 0.15 and 0.49.
    np.testing.assert_allclose(np.mean(found, axis=0), [0, 0.7 / np.sqrt(1.49)], atol=0.05)


@pytest.mark.parametrize("learner", [an.recover, an.search])
@pytest.mark.parametrize("is_declared", [False, True])
def test_parents_keep_their_children(learner, is_declared):
    rng = np.random.default_rng(1)
    families = np.arange(200).repeat(rng.integers(1, 9, 200))
    father, mother, home = rng.standard_normal((3, 200))[:, families]
    sex, own = rng.integers(2, size=len(families)), rng.standard_normal(len(families))
    height = 0.45 * father + 0.35 * mother + 2.4 * sex + 0.4 * home + own
    rows = pd.DataFrame({"father": father, "mother": mother, "sex": sex, "height": height})
    graph = learner(rows, groups=families if is_declared else None).graph
    assert {*graph.adjacent("height")} == {"father", "mother", "sex"}


def test_a_column_that_names_the_units_leaves_their_series_treated():
    walks = np.random.default_rng(0).standard_normal((12, 30, 6)).cumsum(axis=1).reshape(-1, 6)
    result = an.recover(
        pd.DataFrame(walks, columns=[*"abcdef"]).assign(firm=np.repeat([*"ABCDEFGHIJKL"], 30))
    )
    assert any("serially correlated" in note for note in result.notes)
    assert sum("firm" not in pair for pair in map(set, result.graph.edges)) <= 1


def test_smooth_series_do_as_well_as_every_eighth_row():
    rows = np.random.default_rng(3).standard_normal((1400, 30))
    for j in np.flatnonzero(np.arange(30) % 5):
        rows[:, j] = 0.5 * rows[:, j - 1] + 0.87 * rows[:, j]
    band = signal.butter(5, [0.01, 0.08], "band", fs=1 / 0.72, output="sos")
    rows, true = signal.sosfiltfilt(band, rows, axis=0)[100:-100], {(j - 1, j) for j in range(30) if j % 5}
    errors = [len({(a, b) for a, _, b in an.recover(part).graph.edges} ^ true) for part in (rows, rows[::8])]
    assert errors[0] <= errors[1] + 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"level": "between"}, "needs groups="),
        ({"level": "across", "groups": "school"}, "'within', 'between'"),
        ({"level": "between", "groups": np.arange(100) % 3}, "there are 3"),
    ],
)
def test_bad_input_names_the_cause(options, cause):
    with pytest.raises(an.DataError, match=cause):
        an.recover(pupils(0)[:100], **options)


@pytest.mark.parametrize(("people", "occasions"), [(1500, 3), (500, 5), (300, 14)])
def test_what_carries_on_within_people_makes_no_edge_between_them(people, occasions):
    p_values = []
    for seed in range(10):
        rows = panel(people, occasions, seed, together=0.7, spread=0)
        rows[SERIES] += np.random.default_rng(100 + seed).standard_normal((people, 5))[rows["id"]]
        data = an.prepare(rows, groups="id", level="between")
        p_values += [*an.partial_correlations(data, ["ab", "cd", "de"]).p_value]
    assert "serially correlated" in data.notes[0] and np.mean(np.array(p_values) < 0.01) <= 0.1
