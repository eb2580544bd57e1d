import numpy as np
import pandas as pd
import pytest

import ancestral as an

MATRIX = np.array([[2, 0.5, -0.1], [0.5, 1, 0.25], [-0.1, 0.25, 3]])
FRAME = pd.DataFrame(MATRIX, index=["K", "NA", "z"], columns=["K", "NA", "z"])
LOWER = np.tri(3, dtype=bool)


@pytest.fixture
def read(tmp_path):
    def read(text, n=40):
        (tmp_path / "cov.txt").write_text(text, newline="")
        return an.read_covariance(tmp_path / "cov.txt", n)

    return read


NAMED = {
    "square": FRAME.to_csv(),
    "header only": FRAME.to_csv(index=False),
    "row names only": FRAME.to_csv(header=False),
    "titled corner": FRAME.rename_axis("variable").to_csv(),
    "write.table": FRAME.to_csv(sep=" ", index_label=False, quoting=2),
    "printed": FRAME.to_string(),
    "decimal commas": FRAME.to_csv(sep=";", decimal=","),
    "rows in another order": FRAME.iloc[[2, 0, 1]].to_csv(),
    "lower": FRAME.where(LOWER).to_csv(),
    "lower with NA": FRAME.where(LOWER).to_csv(na_rep="NA"),
    "lower with NA and no row names": FRAME.where(LOWER).to_csv(na_rep="NA", index=False),
    "upper": FRAME.where(LOWER.T).to_csv(sep="\t"),
    "upper without row names": FRAME.where(LOWER.T).to_csv(index=False),
    "ragged lower": "K 2\nNA .5 1\nz -.1 .25 3\n",
    "title": "Table 1, covariances\n\n# from the paper\n" + FRAME.to_csv(),
    "savetxt": "# " + FRAME.to_csv(index=False),
}


@pytest.mark.parametrize("way", NAMED)
def test_named_tables(read, way):
    found = read(NAMED[way])
    assert (found.names, found.n) == (("K", "NA", "z"), 40)
    np.testing.assert_array_equal(found.matrix, MATRIX)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (FRAME.to_csv(header=False, index=False), (0, 1, 2)),
        ("2\n.5 1\n-.1 .25 3", (0, 1, 2)),
        (pd.DataFrame(MATRIX).to_csv(), ("0", "1", "2")),
        (pd.DataFrame(MATRIX).to_csv(index=False), ("0", "1", "2")),
        (pd.DataFrame(MATRIX, columns=[7, 5, 9]).to_csv(index=False), ("7", "5", "9")),
        (FRAME.reset_index(drop=True).to_csv(), ("K", "NA", "z")),
    ],
)
def test_tables_with_numbers_for_names(read, text, names):
    assert read(text).names == names
    np.testing.assert_array_equal(read(text).matrix, MATRIX)


@pytest.mark.parametrize(
    "text",
    [
        "/covariance\n45\nK\tNA\tz\n2\n.5\t1\n-.10\t.25\t3\n",
        "// soil\r45\r\rK  NA\tz\r 2\r// more\r .5   1\r-.10 .25\t3",
        "45\nK NA z\n2\n.5\t1\n-.1\t.25\t3\n",
        "45\nK NA z\n2 .5 -.1\n.5 1 .25\n-.1 .25 3\n",
    ],
)
def test_tetrad_files(read, text):
    found = read(text, None)
    assert (found.names, found.n, read(text, 99).n) == (("K", "NA", "z"), 45, 99)
    np.testing.assert_array_equal(found.matrix, MATRIX)


def test_binary_files(tmp_path):
    FRAME.where(LOWER).to_excel(tmp_path / "cov.xlsx")
    np.save(tmp_path / "cov.npy", MATRIX)
    for name in "cov.xlsx", "cov.npy":
        np.testing.assert_array_equal(an.read_covariance(tmp_path / name, 40).matrix, MATRIX)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a b c\n1\n.5 1\n.1 1\n", "line 4 has 2 numbers, not 3"),
        ("a b c\n.5\n.1 .2\n", "3 names for 2 rows"),
        ("a,b,c\n1,.5,.1\n.5,1,.2\n.1,.2*,1\n", r"line 4 has '\.2\*'"),
        (",a,b\na,1,.5\nc,.5,1\n", "'b', 'c' name a row or a column"),
        ("a a\n1\n.5 1\n", "named 'a'"),
        ("a b\n1 .5\n.4 1\n", "not symmetric"),
    ],
)
def test_bad_tables_name_the_cause(read, text, cause):
    with pytest.raises(an.DataError, match=cause):
        read(text)


def test_the_sample_size_is_needed(read):
    with pytest.raises(an.DataError, match="n="):
        read(FRAME.to_csv(), None)


def test_users_tetrad_files(shared):
    found = {path.name: an.read_covariance(path) for path in (shared / "files/tetrad").glob("*.cov.txt")}
    assert [found[f"{name}.cov.txt"].n for name in ("cites", "lead", "spartina")] == [164, 221, 45]
    assert found["spartina.cov.txt"].names == found["spartina_full.cov.txt"].names
    assert "NA" in found["spartina.cov.txt"].names
