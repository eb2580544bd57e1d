import pytest

import ancestral as an


@pytest.fixture
def read(tmp_path):
    def read(text, variables=None):
        (tmp_path / "known.txt").write_text(text)
        return an.read_knowledge(tmp_path / "known.txt", variables)

    return read


def test_every_section(read):
    text = "/knowledge\naddtemporal\n\n2 c d\n1*-  a\tb\n3 e\n// mine\nforbiddirect\nc d\nx y\ny x\nd e\n"
    known = read(text + "requiredirect\na c\nforbiddengroup\nu v\nw\n")
    assert known.tiers == (("a", "b"), ("c", "d"), ("e",))
    assert known.causes == known.adjacent == (("a", "c"),)
    assert set(known.not_causes) == {("c", "d"), ("u", "w"), ("v", "w")}
    assert set(map("".join, known.not_adjacent)) == {"ab", "ae", "be", "de", "xy"}


def test_a_forbidden_edge_beside_a_required_path_is_absent(read):
    known = read("requiredirect\na b\nb c\nforbiddirect\na c\n")
    assert (known.not_causes, known.not_adjacent) == ((), (("a", "c"),))


def test_wildcards_and_commas(read):
    assert read("addtemporal\n1 x*\n2 y\n", ["x1", "y", "x2"]).tiers == (("x1", "x2"), ("y",))
    assert read('/knowledge comma\naddtemporal\n1 blood pressure, "a,b"\n').tiers == (
        ("blood pressure", "a,b"),
    )


def test_knowledge_after_a_covariance(read, tmp_path):
    assert read("/covariance\n9\na b\n1\n.5 1\n\n/knowledge\naddtemporal\n1 a\n2 b\n").tiers == (
        ("a",),
        ("b",),
    )
    assert an.read_covariance(tmp_path / "known.txt").matrix.tolist() == [[1, 0.5], [0.5, 1]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no knowledge"),
        ("a,b\n1,2\n", "line 1"),
        ("/knowledge\nforbiddirect\na b c\n", "line 3"),
        ("addtemporal\n1 x*\n", "variables="),
        ("requiredgroup\na b\n", "no line of effects"),
        ("addtemporal\n1 a\n2 b\nrequiredirect\nb a\n", "'b'"),
    ],
)
def test_bad_files_name_the_cause(read, text, cause):
    with pytest.raises(an.GraphError, match=cause):
        read(text)
