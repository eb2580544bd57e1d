import gzip
import lzma
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ancestral as an

CLEAN = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 4)), columns=["a", "NA", "c d", "é"])
NAMED = CLEAN.set_axis([f"s{i}" for i in range(12)])
CSV = CLEAN.to_csv(index=False)
HEADER, BODY = CSV.split("\n", 1)


@pytest.fixture
def read(tmp_path):
    def read(text, name="data.csv", **options):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return an.read_data(tmp_path / name, **options)

    return read


def assert_clean(frame, columns=CLEAN.columns):
    assert list(frame.columns) == list(columns)
    np.testing.assert_array_equal(frame.to_numpy(), CLEAN.to_numpy())


SAVED = {
    "plain": CSV,
    "tabs": CLEAN.to_csv(index=False, sep="\t"),
    "bars": CLEAN.to_csv(index=False, sep="|"),
    "spaces": CLEAN.to_csv(index=False, sep=" ").replace(" -", "   -"),
    "decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "byte-order mark": "\ufeff" + CSV,
    "windows": CSV.replace("\n", "\r\n"),
    "old mac": CSV.replace("\n", "\r"),
    "all quoted": CLEAN.to_csv(index=False, quoting=1),
    "quoted and spaced": CLEAN.to_csv(index=False, quoting=1).replace(",", ", "),
    "pandas index": CLEAN.to_csv(),
    "pandas index twice": CLEAN.rename_axis("Unnamed: 0").reset_index().to_csv(),
    "shuffled index": CLEAN.set_axis(np.arange(12) * 7 % 12).to_csv(),
    "sample names": NAMED.to_csv(),
    "sample names with spaces": CLEAN.set_axis([f"mouse {i}" for i in range(12)]).to_csv(sep="\t"),
    "spaces and decimal commas": CLEAN.to_csv(index=False, sep=" ", decimal=","),
    "typographic minus": CSV.replace(",-", ",\u2212"),
    "titled sample names": NAMED.rename_axis("mouse").to_csv(),
    "numeric id": CLEAN.rename_axis("sample_id").to_csv(),
    "write.csv": CLEAN.set_axis(map(str, range(1, 13))).to_csv(quoting=2),
    "write.table": CLEAN.to_csv(sep=" ", index_label=False, quoting=2),
    "write.table with tabs": NAMED.to_csv(sep="\t", index_label=False),
    "title that is a number": "2024\n" + CSV,
    "title with many words": "The second run of the trial in May\n" + CLEAN.to_csv(index=False, sep=" "),
    "row numbers that R read back": CLEAN.set_axis(pd.RangeIndex(1, 13, name="X")).to_csv(),
    "title": "Trial 3, greenhouse\n\n" + CSV,
    "padded title": "Trial 3,,,\n,,,\nYear,2024,,\n" + CSV,
    "comments": f"# one, two, three, four\n{HEADER}\n# more, 1\n{BODY}#end\n",
    "savetxt header": "# " + CSV,
    "empty rows": CSV.replace("\n", "\n\n  \n,,,\n"),
    "trailing separators": CSV.replace("\n", ",,\n"),
    "trailing separators under the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "left margin": "".join(f",{line}\n" for line in CSV.splitlines()),
    "left margin and names": "".join(f",{line}\n" for line in NAMED.to_csv().splitlines()),
    "units": f"{HEADER}\nkg,cm,,s\n{BODY}",
    "footnote": CSV + "\nSource: our own trial\n",
    "padded footnote": CSV + "Source: our own trial,,,\n",
    "commented-out row": CSV + "# 1.5,2,3,4\n",
    "title beside the margin": "Trial 3\n"
    + "".join(f",,{line}\n" for line in NAMED.to_csv(index_label="m").splitlines()),
    "summary rows": pd.concat([NAMED, NAMED.describe().round(3)]).to_csv(),
    "excel's separator line": "sep=;\n" + CLEAN.to_csv(index=False, sep=";"),
}


@pytest.mark.parametrize("way", SAVED)
def test_text_saved_in_any_way_gives_the_same_numbers(read, way):
    assert_clean(read(SAVED[way]))


def test_compressed_files(read):
    assert_clean(read(gzip.compress(CSV.encode()), "data.CSV.gz"))
    assert_clean(read(lzma.compress(SAVED["tabs"].encode()), "data.tsv.xz"))
    with pytest.raises(an.DataError, match="cannot be read"):
        read(gzip.compress(CSV.encode())[:-20], "cut.csv.gz")


@pytest.mark.parametrize("frame", [CLEAN, NAMED, NAMED.rename_axis("mouse")])
def test_variables_in_rows(read, frame):
    assert_clean(read(frame.T.to_csv(), transpose=True))
    assert_clean(read(frame.T.rename_axis("gene").to_csv(sep="\t"), transpose=True))


def test_numeric_gene_names_in_rows(read):
    genes = NAMED.set_axis([7157, 672, 1956, 348], axis=1).T.rename_axis("gene")
    assert_clean(read(genes.to_csv(), transpose=True), ["7157", "672", "1956", "348"])


def test_binary_formats(tmp_path):
    NAMED.to_parquet(tmp_path / "a.parquet")
    NAMED.reset_index().to_parquet(tmp_path / "b.parquet")
    NAMED.T.reset_index().to_parquet(tmp_path / "c.parquet")
    np.save(tmp_path / "a.npy", CLEAN.to_numpy().T.astype(">f8"))
    assert_clean(an.read_data(tmp_path / "a.parquet"))
    assert_clean(an.read_data(tmp_path / "b.parquet"))
    assert_clean(an.read_data(tmp_path / "c.parquet", transpose=True))
    assert_clean(an.read_data(tmp_path / "a.npy", transpose=True), range(4))


@pytest.mark.parametrize("place", [{}, {"index": False}, {"startrow": 3, "startcol": 2}])
def test_workbooks(tmp_path, place):
    CLEAN.to_excel(tmp_path / "a.xlsx", **place)
    pd.testing.assert_frame_equal(an.read_data(tmp_path / "a.xlsx").reset_index(drop=True), CLEAN)


def test_a_workbook_with_several_sheets_needs_a_choice(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        CLEAN[["a"]].to_excel(book, sheet_name="notes")
        pd.DataFrame({"about": ["a trial"]}).to_excel(book, sheet_name="about")
        CLEAN.to_excel(book, sheet_name="values")
    with pytest.raises(an.DataError, match="'notes', 'about', 'values'"):
        an.read_data(path)
    assert an.read_data(path, sheet="values").shape == an.read_data(path, sheet=2).shape == (12, 4)


def test_a_sheet_of_notes_is_passed_over(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        pd.DataFrame({"about": ["a trial", 2024]}).to_excel(book, sheet_name="about", index=False)
        CLEAN.to_excel(book, sheet_name="values")
    assert an.read_data(path).shape == (12, 4)


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.npy", "a.csv.gz"])
def test_a_wrong_ending_is_named(read, name):
    with pytest.raises(an.DataError, match=f"{name}: it cannot be read"):
        read(CSV, name)


@pytest.mark.parametrize("frame", [CLEAN, NAMED])
@pytest.mark.parametrize("index", [False, True])
def test_a_file_without_a_header_keeps_its_first_row(read, frame, index):
    assert_clean(read(frame.to_csv(header=False, index=index)), range(4))


def test_a_first_row_with_missing_values_is_still_data(read):
    for first in ",0.1,0.3,0.2", "0.1,0.3,0.2,", "NA,NA,0.3,NA", "NA,NA,NA,NA":
        assert read(f"{first}\n{BODY}").shape == (13, 4)


def test_a_first_row_with_a_word_in_a_column_of_words_is_still_data(read):
    assert read(CLEAN.assign(note=NAMED.index).to_csv(header=False, index=False)).shape == (12, 5)


def test_a_header_above_words_is_no_title(read):
    assert list(read(",u,v\ns1,yes,no\ns2,no,no\n").columns) == ["u", "v"]


def test_headers_that_are_numbers(read):
    assert_clean(read('"0.1","0.4","0.2","0.3"\n' + BODY), ["0.1", "0.4", "0.2", "0.3"])
    assert_clean(read("0,1,2,3\n" + BODY), "0123")
    assert_clean(read("7157,672,1956,348\n" + BODY), ["7157", "672", "1956", "348"])
    assert_clean(read(CLEAN.set_axis([1.5, 2.5, 3.5, 4.5], axis=1).to_csv()), ["1.5", "2.5", "3.5", "4.5"])
    assert_clean(read(NAMED.set_axis(range(4), axis=1).rename_axis("mouse").to_csv()), "0123")
    with pytest.raises(an.DataError, match="header=True"):
        read("0,0,1,1\n" + BODY)
    for doubtful in "1,2,3,4", "400.5,401.0,401.5,402.0":
        with pytest.raises(an.DataError, match="header=True"):
            read(f"{doubtful}\n{BODY}")
        assert_clean(read(f"{doubtful}\n{BODY}", header=True), doubtful.split(","))
        assert len(read(f"{doubtful}\n{BODY}", header=False)) == 13


def test_missing_values_and_levels(read):
    frame = read("x,sex,y\n1,m,NA\n#N/A,None,2\n3,,\n4,m,5\n")
    assert frame.isna().sum().tolist() == [1, 1, 2]
    assert frame["sex"].dropna().tolist() == ["m", "None", "m"]
    assert frame["x"].dtype == frame["y"].dtype == float


def test_a_first_column_of_levels_stays(read):
    assert list(read("batch,x\nA,1\nA,2\nB,3\n").columns) == ["batch", "x"]
    assert read("u,v\nyes,no\nno,no\nyes,yes\n").to_numpy().tolist()[0] == ["yes", "no"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no table"),
        ("a,b\n", "no data"),
        ("a,b,a\n1,2,3\n", "named 'a'"),
        ("a,b,c\n1,2,3\n\n4,5\n6,7,8\n", "line 4 has 2 cells"),
        ("a,b\n1.5,2\n3.5,4,5\n6.5,7\n", "line 3 has 3 cells"),
        ("a,b\n1,2\nabout 3,4\n5,6\n", "line 3 has 'about 3' in the numeric variable 'a'"),
        ("a,b\nkg,7\n1,2\n3,4\n", "line 2 has 'kg'"),
        ("a;b,c\nu;v,w\nx;y,z\n", "separator="),
        ("id,x,y\n# 1,1.5,2.5\ns2,3.5,1.5\ns3,0.5,4.5\n", "line 2, '# 1', .* comments="),
        ("# 1,1.5,2.5\ns2,3.5,1.5\ns3,0.5,4.5\n", "line 1, '# 1', .* comments="),
        ("id,x\na,1\nb,2\nc,3\nMean,2\nd,9\n", "'d' follows"),
        ('a,b\n1,"1,234"\n3,"4,567"\n', "'1,234'"),
        ('a,b\n1,"New York"\n3,"New Y', "cut short"),
        ("a,b\n1,5%\n3,7%\n", "'5%'"),
        ("yes,no\nno,no\nyes,yes\n", "header=False"),
        ("x,0.1,0.2,0.3\n" + BODY, "header=False"),
        ("a,,c\n1,2,3\n", "column 2 has values but no name"),
        ("1001,0.5,0.7\n1007,0.1,0.2\n1003,0.4,0.9\n1010,0.3,0.1\n", "row_names=True"),
        ("é,b\n1,2\n".encode("cp1252"), "encoding="),
        (CSV.encode("utf-16"), "encoding="),
    ],
)
def test_bad_files_name_the_cause(read, text, cause):
    with pytest.raises(an.DataError, match=cause):
        read(text)


def test_text_that_cannot_fit_in_memory_is_refused(read, monkeypatch):
    packed = gzip.compress(b"a,b\n" + b"1,2\n" * 3_000_000, 1)
    assert len(read(packed, "tall.csv.gz")) == 3_000_000
    monkeypatch.setattr("ancestral.runtime.free_memory", lambda: 20_000_000)
    with pytest.raises(an.DataError, match="its text needs"):
        read(packed, "tall.csv.gz")


def test_a_named_encoding(read):
    assert_clean(read(CSV.encode("utf-16"), encoding="utf-16"))


def test_a_file_read_in_many_pieces(read):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"x": rng.normal(size=40_000), "site": rng.choice(['a "b"\nc', "d,e", "f"], 40_000)})
    pd.testing.assert_frame_equal(read(text := frame.to_csv(index=False)), frame)
    with pytest.raises(an.DataError, match=f"line {text.count(chr(10)) + 1} has 'oops'"):
        read(text + "oops,f\n")


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from([*',,,;\t \n\n\n"#ab1', "2.5", "0", "NA", "inf", "1e999", "é", "//"])),
    st.booleans(),
)
def test_any_text_gives_a_result_or_a_data_error(tmp_path_factory, tokens, transpose):
    (path := tmp_path_factory.getbasetemp() / "fuzz.csv").write_text("".join(tokens), encoding="utf-8")
    for read in lambda: an.read_data(path, transpose).columns, lambda: an.read_covariance(path, 9).names:
        try:
            names = read()
        except an.DataError as error:
            assert "fuzz.csv" in str(error)
        else:
            assert len(set(names)) == len(names) > 0


def test_real_files_equal_pandas(shared):
    for name in "riboflavin", "marks", "isoprenoid", "sachs_discrete":
        expected = pd.read_csv(path := shared / "data" / f"{name}.csv")
        found = an.read_data(path)
        assert list(found.columns) == list(expected.columns)
        np.testing.assert_allclose(found, expected, rtol=1e-14)


@pytest.mark.parametrize(
    ("last", "rows"),
    [("Total,7.5,60", 3), ("Grand total:,7.5,", 3), ("Average,2.5,20", 3), ("Total,1,2", 4), ("d,7.5,60", 4)],
)
def test_a_row_of_totals_is_no_observation(tmp_path, last, rows):
    (path := tmp_path / "a.csv").write_text(f"id,x,y\na,1.5,10\nb,2.5,20\nc,3.5,30\n{last}\n")
    frame = an.read_data(path)
    assert frame.shape == (rows, 2) and frame.x[:3].to_dict() == {"a": 1.5, "b": 2.5, "c": 3.5}
    assert an.read_data(path, transpose=True).shape == (2, 4)


def test_the_label_of_a_total_may_stand_in_a_column_of_numbers(tmp_path):
    (path := tmp_path / "a.csv").write_text("x,y\n1.5,10\n2.5,NA\n3.5,30\nTOTAL,40\n")
    assert an.read_data(path).x.tolist() == [1.5, 2.5, 3.5]


@pytest.mark.parametrize("separator", [",", "\t", ";", "|"])
@pytest.mark.parametrize("cells", [["2024 01", "2024 02"], ["555 1234", "12 7 9"], ["10.0.0.1", "10.0.0.2"]])
def test_a_separator_that_splits_every_line_evenly_wins(read, separator, cells):
    frame = pd.DataFrame({"x": [5.0, 6.0, 7.0, 9.0], "the period": cells * 2})
    pd.testing.assert_frame_equal(read(frame.to_csv(sep=separator, index=False)), frame)


def test_blanks_part_numbers_whose_row_names_hold_a_separator(read):
    assert read("x y\nTP53|7157 1.5 2.5\nEGFR|1956 0.5 3.5\n").loc["EGFR|1956"].tolist() == [0.5, 3.5]


def test_rows_that_start_like_comments(read):
    text = "id,x\n# 1,1.5\n#2,2.5\ns3,3.5\ns4,4.5\n"
    assert list(read(text, comments=False).index) == ["# 1", "#2", "s3", "s4"]
    assert list(read(text, comments=True).index) == ["s3", "s4"]


def test_what_is_passed_over_or_taken_for_names_is_reported(read):
    text = "Trial 3\nid,x,y\nunit,kg,cm\na,1,5\n# checked\nb,2,6\nc,3,7\nMean,2,6\nSD,1,1\nSource: us\n"
    frame = read(text)
    assert frame.x.to_dict() == {"a": 1, "b": 2, "c": 3}
    causes = ["'Trial 3'", "line 3", "'# checked'", "'Source: us'", "'id'", "'Mean', 'SD'"]
    assert all(cause in note for cause, note in zip(causes, frame.attrs["notes"], strict=True))
    assert read(NAMED.to_csv()).attrs == {}


@pytest.mark.parametrize("last", ["Max,3,3", "Max,7,9", "N,3,3", "Los Angeles,,"])
def test_an_observation_that_is_named_like_a_summary_stays(read, last):
    assert len(read(f"id,x,y\nAnn,1,9\nBo,2,8\nCy,7,1\n{last}\n")) == 4


def test_a_retention_time_is_an_annotation_only_beside_a_mass(read):
    assert list(read(",cold,RT\nu,1,2\nv,3,4\n", transpose=True).index) == ["cold", "RT"]
    assert list(read(",m/z,RT,cold\nu,1,2,5\nv,3,4,6\n", transpose=True).index) == ["cold"]


def test_further_marks_of_missing_values(read):
    frame = read(
        "x,y,z\n-99,refused,a\n#NULL!,2,-\n.b,-99.0,a\n4,5,b\n", missing_values=[-99, "refused", "-"]
    )
    assert frame.count().tolist() == [1, 2, 3] and frame.y.sum() == 7


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.parquet", "a.feather"])
def test_options_mean_the_same_in_every_format(tmp_path, name):
    frame = pd.DataFrame(
        {"id": [7, 3, 5], "x": [1.5, -9, 2.5], "note": ["u", "v", "w"], "y": [4.0, 5.0, 6.0]}
    )
    writers = {"csv": frame.to_csv, "xlsx": frame.to_excel, "parquet": frame.to_parquet}
    path = tmp_path / name
    writers[name[2:]](path, index=False) if name[2:] in writers else frame.to_feather(path)
    found = an.read_data(path, drop="note", missing_values=-9)
    np.testing.assert_array_equal(found, [[1.5, 4], [np.nan, 5], [2.5, 6]])
    assert list(map(str, found.index)) == ["7", "3", "5"] and "'id'" in found.attrs["notes"][0]
    assert an.read_data(path, row_names="note", drop=["id", "v"]).y.to_dict() == {"u": 4, "w": 6}
    with pytest.raises(an.DataError, match="no 'zz' to drop"):
        an.read_data(path, drop="zz")


def test_variables_without_names_keep_their_numbers_when_some_are_dropped(read):
    pd.testing.assert_frame_equal(read(BODY, drop=1), read(BODY)[[0, 2, 3]])


def test_repeated_names(read):
    text = "a,b,a,a.1,a\n1,2,3,4,8\n5,6,NA,8,7\n"
    assert list(read(text, repeated="number")) == ["a", "b", "a.2", "a.1", "a.3"]
    assert read(text, repeated="mean").to_dict("list") == {"a": [4, 6], "b": [2, 6], "a.1": [4, 8]}


def test_a_sheet_is_not_guessed_again(tmp_path):
    frame = pd.DataFrame({"dose": ["1,5 2,5", "3,5 4,5", "1,5 2,5"]})
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    pd.testing.assert_frame_equal(an.read_data(tmp_path / "a.xlsx"), frame)
    NAMED.rename_axis("mouse").reset_index().to_excel(
        tmp_path / "b.xlsx", index=False, startrow=1, startcol=1
    )
    pd.testing.assert_frame_equal(an.read_data(tmp_path / "b.xlsx"), NAMED)


def test_survey_exports(read):
    ids = '"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"\n'
    for rows in "1,2\n3,4\n", "Agree,Never\nAgree,Often\n":
        frame = read(f'Q1,Q2\n"How true,\nto you?",And this?\n{ids}{rows}')
        assert frame.shape == (2, 2)
        assert frame.attrs["variables"] == {"description": {"Q1": "How true,\nto you?", "Q2": "And this?"}}
    frame = read(
        "Respondent ID,Age,I feel,,\n,Open-Ended Response,calm,tense,sad\n11,30,1,2,3\n12,41,2,2,1\n"
    )
    assert list(frame) == ["Age", "I feel: calm", "I feel: tense", "I feel: sad"] and len(frame) == 2
    assert read("a,b\nfirst,second\nyes,no\nyes,yes\n", header=2).b.tolist() == ["no", "yes"]


@pytest.mark.parametrize("separator", [";", "\t", ","])
def test_points_that_may_part_thousands_need_the_decimal_mark(read, separator):
    text = ("x y\n" + "5 7\n" * 300 + "12.040 310\n75 1.999\n").replace(" ", separator)
    with pytest.raises(an.DataError, match=r"'12\.040'.*decimal="):
        read(text)
    assert read(text, decimal=",")[-2:].to_numpy().tolist() == [[12040, 310], [75, 1999]]
    assert read(text, decimal=".")[-2:].to_numpy().tolist() == [[12.04, 310], [75, 1.999]]


def test_thousands_marks_beside_a_given_decimal_mark(read):
    assert read("x;y\n1.234.567,5;2\n-1 200;3\n7,25;4\n", decimal=",").x.tolist() == [1234567.5, -1200, 7.25]
    assert read('x,y\n"1,234.5",2\n9,3\n', decimal=".").x.tolist() == [1234.5, 9]
    with pytest.raises(an.DataError, match=r"'12\.34'"):
        read("x;y\n1,5;2\n12.34;3\n7,25;4\n", decimal=",")


def test_three_decimals_are_no_thousands(read):
    assert read("n\tx\n1\t7.125\n1\t8.000\n3\t0\n").x.tolist() == [7.125, 8, 0]
    assert read("x;y\n7.125;2\n8;0.125\n").x.tolist() == [7.125, 8]


SALES = ["Ayr,3,40,0.2", "Bath,8,10,0.9", "Cork,5,70,0.4", "Derby,9,20,0.1"]


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
@pytest.mark.parametrize(
    "lines",
    [
        ["Total,25,140,1.6", *SALES],
        [*SALES[:2], "TOTAL (all towns),25,140,0.4", *SALES[2:]],
        ["Mean,6.25,35,0.4", "SD,2.75,26.46,0.356", *SALES, "Total,25,140,"],
        [*SALES[:2], "Subtotal,11,50,1.1", *SALES[2:], "Subtotal,14,90,0.5", "Grand total,25,140,1.6"],
        ["West total,11,50,1.1", *SALES[:2], "East total,14,90,0.5", *SALES[2:]],
    ],
)
def test_totals_are_passed_over_wherever_they_stand(tmp_path, name, lines):
    (tmp_path / "a.csv").write_text("\n".join(["town,x,y,rate", *lines]))
    pd.read_csv(tmp_path / "a.csv").to_parquet(tmp_path / "a.parquet")
    frame = an.read_data(tmp_path / name)
    assert frame.x.tolist() == [3, 8, 5, 9] and "computed from" in frame.attrs["notes"][-1]


def test_a_total_under_numbered_rows_leaves_them_their_names(read):
    assert read("id,x,y\n1,2.5,3\n2,1.5,9\n3,4,1\nTotal,8,13\n").x.to_dict() == {"1": 2.5, "2": 1.5, "3": 4}


def test_a_rating_that_is_called_average_is_an_observation(read):
    assert len(read("rating,x\nPoor,1\nGood,3\nAverage,2\nPoor,1\nGood,3\nAverage,7\n")) == 6


@pytest.mark.parametrize("shown", [np.ones((12, 12), bool), np.tri(12, dtype=bool)])
def test_distances_are_no_observations(read, shown):
    distances = pd.DataFrame(abs(CLEAN.a.to_numpy()[:, None] - CLEAN.a.to_numpy()), NAMED.index, NAMED.index)
    with pytest.raises(an.DataError, match="distances"):
        read(distances.where(shown).to_csv())
    assert read(distances.to_csv(), transpose=False).shape == (12, 12)
    assert read((distances * np.arange(1, 13)).to_csv()).shape == (12, 12)


@pytest.mark.parametrize("encoding", [None, "cp1252"])
def test_a_binary_file_is_not_blamed_on_its_encoding(read, encoding):
    with pytest.raises(an.DataError, match=r"binary file.*'\.pkl'") as error:
        read(pickle.dumps(CLEAN), "a.pkl", encoding=encoding)
    assert "encoding=" not in str(error.value)


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_pandas_header_of_two_rows(tmp_path, name):
    frame = NAMED.set_axis(
        pd.MultiIndex.from_product([["hot", "cold"], ["u", "v"]], names=["bath", "gene"]), axis=1
    )
    (frame.rename_axis("mouse").to_csv if name == "a.csv" else frame.rename_axis("mouse").to_excel)(
        tmp_path / name
    )
    found = an.read_data(tmp_path / name)
    assert list(found) == ["hot: u", "hot: v", "cold: u", "cold: v"] and list(found.index) == list(
        NAMED.index
    )


def test_a_named_row_of_words_among_variables_is_one_of_them(read):
    frame = read("Sample,a,b,c\nDiet,fat,lean,fat\nu,1,2,3\nv,4,5,7\nw,1,1,2\n", transpose=True)
    assert frame.Diet.tolist() == ["fat", "lean", "fat"] and frame.v.tolist() == [4, 5, 7]


def test_decimals_are_numbers_and_no_row_names(tmp_path):
    pd.DataFrame({"price": [Decimal("1.50"), None, Decimal("7.25")], "y": 1.0}).to_parquet(tmp_path / "a.pq")
    np.testing.assert_array_equal(an.read_data(tmp_path / "a.pq").price, [1.5, np.nan, 7.25])


def test_a_parquet_folder_keeps_its_order_and_partitions(tmp_path):
    (parts := tmp_path / "parts").mkdir()
    (parts / "_SUCCESS").touch()
    for row in range(12):
        CLEAN[row : row + 1].to_parquet(parts / f"part.{row}.parquet", index=False)
    assert_clean(an.read_data(parts))
    CLEAN.assign(site=["u", "v"] * 6).to_parquet(tmp_path / "sites", partition_cols=["site"], index=False)
    assert an.read_data(tmp_path / "sites").query("site == 'v'").a.tolist() == CLEAN.a[1::2].tolist()


@pytest.mark.parametrize("ending", ["xlsx", "parquet", "feather", "dta"])
def test_binary_formats_may_be_compressed(read, tmp_path, ending):
    frame = CLEAN.set_axis(list("abcd"), axis=1)
    getattr(frame, "to_" + {"xlsx": "excel", "dta": "stata"}.get(ending, ending))(
        path := tmp_path / f"a.{ending}"
    )
    np.testing.assert_allclose(read(gzip.compress(path.read_bytes()), f"b.{ending}.gz"), frame)
