"""The files in which biologists and survey researchers keep their data."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from scipy import io as scipy_io
from scipy import sparse

import ancestral as an

COUNTS = pd.DataFrame(
    np.random.default_rng(0).poisson(1.0, (9, 5)), [f"g{j}" for j in range(9)], [f"s{i}" for i in range(5)]
)


def table(corner, **annotations):
    return COUNTS.assign(**annotations)[[*annotations, *COUNTS]].to_csv(sep="\t", index_label=corner)


def assert_counts(frame):
    assert (list(frame.index), list(frame.columns)) == (list(COUNTS.columns), list(COUNTS.index))
    np.testing.assert_array_equal(frame.to_numpy(), COUNTS.T)


GCT_13 = table("id", score=range(9)).replace("\ng0", "\ndose\tna\t1\t2\t1\t2\t1\ng0")
DECLARED = {
    "featureCounts": (
        '# Program:featureCounts v2; Command:"featureCounts" "-a"\n'
        + table("Geneid", Chr="1;1", Start="5;90", End=range(9), Strand="+;+", Length=901),
        ["Chr", "Start", "End", "Strand", "Length"],
    ),
    "GCT 1.2": ("#1.2\n9\t5\n" + table("Name", Description="na"), ["Description"]),
    "GCT 1.3": ("#1.3\n9\t5\t1\t1\n" + GCT_13, ["score"]),
    "cBioPortal": (table("Hugo_Symbol", Entrez_Gene_Id=range(9)), ["Entrez_Gene_Id"]),
    "OTU": (
        "# Constructed from biom file\n"
        + COUNTS.assign(taxonomy="k__Bacteria; p__Firmicutes").to_csv(sep="\t", index_label="#OTU ID"),
        ["taxonomy"],
    ),
    "GEO": (
        '!Series_title\t"Diets"\n\n!Sample_channel_count' + '\t"1"' * 5 + "\n!series_matrix_table_begin\n"
        f"{table('ID_REF')}!series_matrix_table_end\n",
        [],
    ),
}


@pytest.mark.parametrize("format", ["featureCounts", "cBioPortal", "OTU"])
@pytest.mark.parametrize("edit", ["title", "capitals", "commas"])
def test_a_known_header_is_found_in_an_edited_file(tmp_path, format, edit):
    text = DECLARED[format][0]
    edited = {"title": "Liver study\n\n" + text, "capitals": text.upper(), "commas": text.replace("\t", ",")}
    (tmp_path / "a.txt").write_text(edited[edit])
    np.testing.assert_array_equal(an.read_data(tmp_path / "a.txt"), COUNTS.T)


def test_a_slip_in_the_first_row_does_not_make_it_the_header(tmp_path):
    (tmp_path / "a.txt").write_text("#OTU ID\ta\tb\tc\nx\tabout 5\t1\t2\ny\t3\t4\t5\nz\t6\t7\t9\n")
    with pytest.raises(an.DataError, match="line 2 has 'about 5'"):
        an.read_data(tmp_path / "a.txt")


@pytest.mark.parametrize("format", DECLARED)
@pytest.mark.parametrize("transpose", [None, True])
def test_formats_whose_rows_are_variables(tmp_path, format, transpose):
    text, annotations = DECLARED[format]
    (tmp_path / "a.txt").write_text(text)
    frame = an.read_data(tmp_path / "a.txt", transpose)
    assert_counts(frame)
    assert list(frame.attrs.get("variables", ())) == annotations


@pytest.mark.parametrize("name", ["a.tsv", "a.parquet"])
def test_annotation_columns_in_any_table(tmp_path, name):
    text = table("gene_id", symbol=list("abcdefghi"), length=range(100, 109))
    (tmp_path / "a.tsv").write_text(text)
    pd.read_csv(io.StringIO(text), sep="\t").to_parquet(tmp_path / "a.parquet")
    frame = an.read_data(tmp_path / name, transpose=True)
    assert_counts(frame)
    assert pd.DataFrame(frame.attrs["variables"]).loc["g2"].to_dict() == {"symbol": "c", "length": 102}
    by_symbol = an.read_data(tmp_path / name, transpose=True, row_names="symbol", drop=["s0", "b"])
    assert list(by_symbol) == list("acdefghi") and by_symbol.attrs["variables"]["gene_id"]["c"] == "g2"
    assert len(pd.concat([frame, by_symbol])) == 9
    frame.to_parquet(tmp_path / "again.parquet")
    with pytest.warns(an.DataWarning, match="transpose=True"):
        assert len(an.read_data(tmp_path / name)) == 9


def test_a_categorical_variable_and_a_column_of_totals_among_rows(tmp_path):
    (tmp_path / "a.csv").write_text(",s1,s2,s3,Total\nx,1,2,3,6\nsex,m,f,m,\ny,2,2,5,9\n")
    frame = an.read_data(tmp_path / "a.csv", transpose=True)
    assert frame.to_dict("list") == {"x": [1, 2, 3], "sex": ["m", "f", "m"], "y": [2, 2, 5]}


def test_the_names_of_the_genes_need_not_come_first(tmp_path):
    COUNTS.assign(gene_id=COUNTS.index).to_csv(tmp_path / "a.csv", index=False)
    assert_counts(an.read_data(tmp_path / "a.csv", transpose=True))


def test_a_gene_without_a_symbol_goes_by_its_number(tmp_path):
    (tmp_path / "a.txt").write_text(
        "Hugo_Symbol\tEntrez_Gene_Id\ta\tb\nTP53\t7157\t1\t2\n\t100130426\t3\t4\n"
    )
    assert list(an.read_data(tmp_path / "a.txt")) == ["TP53", "100130426"]


def matrix_market(values):
    file = io.BytesIO()
    scipy_io.mmwrite(file, sparse.coo_array(values))
    return file.getvalue()


@pytest.mark.parametrize("dtype", [int, float])
def test_matrix_market_stays_sparse(tmp_path, dtype):
    (tmp_path / "a.mtx").write_bytes(matrix_market(COUNTS.to_numpy(dtype)))
    frame = an.read_data(tmp_path / "a.mtx")
    np.testing.assert_array_equal(frame.to_numpy(), COUNTS)
    assert frame.sparse.density == pytest.approx((COUNTS > 0).to_numpy().mean())
    assert an.read_data(tmp_path / "a.mtx", transpose=True, drop=0).shape == (5, 8)


@pytest.mark.parametrize(("prefix", "genes", "ending"), [("", "features", ".gz"), ("GSM1_", "genes", "")])
def test_a_10x_folder(tmp_path, prefix, genes, ending):
    def save(name, content):
        (tmp_path / f"{prefix}{name}{ending}").write_bytes(gzip.compress(content) if ending else content)

    save("matrix.mtx", matrix_market(COUNTS.to_numpy()))
    save("barcodes.tsv", "\n".join(COUNTS.columns).encode())
    save(f"{genes}.tsv", "".join(f"E{j}\tg{j}\n" for j in range(9)).encode())
    assert_counts(frame := an.read_data(tmp_path))
    assert frame.attrs["variables"]["gene_id"]["g3"] == "E3" and frame.sparse.density < 1
    save(f"{genes}.tsv", "".join(f"E{j}\tg{j % 8}\n" for j in range(9)).encode())
    assert an.read_data(tmp_path).columns[-1] == "g0.1"
    merged = an.read_data(tmp_path, repeated="mean")
    assert merged["g0"].tolist() == COUNTS.iloc[[0, 8]].mean().tolist() and merged.sparse.density < 1
    save(f"{genes}.tsv", b"E0\tg0\n")
    with pytest.raises(an.DataError, match="do not fit"):
        an.read_data(tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mtx", b"a,b\n1,2\n", "cannot be read as Matrix Market"),
        ("a.mtx", matrix_market(COUNTS.to_numpy())[:-20], "cannot be read as Matrix Market"),
        (
            "a.mtx.gz",
            gzip.compress(matrix_market(COUNTS.to_numpy()))[:-20],
            "cannot be read as Matrix Market",
        ),
        ("a.mtx", b"%%MatrixMarket matrix coordinate real general\n9 9 9000000000000\n", "the matrix needs"),
        ("a.mtx", b"%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 2.5E", "cut short"),
        ("a.txt", matrix_market(COUNTS.to_numpy()), "ends in .mtx"),
        ("a.dta", b"a,b\n1,2\n", "Stata"),
        ("a.sav", b"a,b\n1,2\n", "SPSS"),
        ("a.feather", b"a,b\n1,2\n", "Feather"),
    ],
    ids=range(9),
)
def test_a_damaged_file_is_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(an.DataError, match=cause):
        an.read_data(tmp_path / name)


@pytest.mark.filterwarnings("ignore:::anndata", "ignore:Variable names are not unique")
def test_h5ad(tmp_path):
    anndata = pytest.importorskip("anndata")
    genes = pd.DataFrame(index=pd.Index([*COUNTS.index[:8], "g0"], dtype=object))
    cells = pd.DataFrame({"depth": range(5)}, index=COUNTS.columns.astype(object))
    with anndata.settings.override(allow_write_nullable_strings=True):
        anndata.AnnData(sparse.csr_matrix(COUNTS.T), cells, genes).write_h5ad(path := tmp_path / "a.h5ad")
    with pytest.raises(an.DataError, match="repeated="):
        an.read_data(path)
    data = an.read_data(path, repeated="number", drop="g1")
    assert list(data.var_names[[1, -1]]) == ["g2", "g0.1"] and data.obs.depth.tolist() == [0, 1, 2, 3, 4]
    np.testing.assert_array_equal(data.X.toarray(), COUNTS.drop("g1").T)
    merged = an.read_data(path, repeated="mean").X.toarray()
    np.testing.assert_allclose(merged[:, 0], COUNTS.iloc[[0, 8]].mean())


@pytest.mark.parametrize("name", ["a.dta", "a.sav"])
def test_stata_and_spss_keep_their_labels(tmp_path, name):
    import pyreadstat

    frame = pd.DataFrame(
        {"q1": [1, 2, 3, 9], "q2": [3, 2, 1, 1], "region": [1, 2, 3, 1], "age": [31, 45, 99, 28]}
    )
    scale = {1: "never", 2: "at times", 3: "often", 9: "refused"}
    labels = {"q1": scale, "q2": scale, "region": {1: "north", 2: "south", 3: "west"}, "age": {99: "or more"}}
    write = pyreadstat.write_dta if name == "a.dta" else pyreadstat.write_sav
    write(
        frame, str(tmp_path / name), column_labels=["Calm?", "Sad?", "", "Age"], variable_value_labels=labels
    )
    found = an.read_data(tmp_path / name, missing_values=9)
    assert found.q1.cat.ordered and found.q1.cat.codes.tolist() == [0, 1, 2, -1]
    assert not found.region.cat.ordered and found.region.tolist() == ["north", "south", "west", "north"]
    assert found.age.tolist() == [31, 45, 99, 28] and found.attrs["variables"]["description"]["q2"] == "Sad?"


def survey(tmp_path, columns, labels, measures=None, **options):
    import pyreadstat

    path = str(tmp_path / "a.sav")
    pyreadstat.write_sav(pd.DataFrame(columns), path, variable_value_labels=labels, variable_measure=measures)
    return an.read_data(path, **options)


def test_a_code_that_is_labelled_as_no_answer_is_missing(tmp_path):
    labels = {
        "q": {-1: "-1. Refused", 1: "no", 2: "a bit", 3: "yes", 4: "Don't know / can't say"},
        "middle": {1: "no", 2: "Don't know", 3: "yes"},
        "age": {99: "No answer"},
        "teeth": {1: "Missing teeth", 2: "All teeth"},
    }
    columns = {"q": [1, 4, 3, -1], "middle": [1, 2, 3, 2], "age": [31, 99, 45, 31], "teeth": [1, 2, 1, 2]}
    found = survey(tmp_path, columns, labels)
    assert found.count().tolist() == [2, 4, 3, 4] and list(found.q.cat.categories) == ["no", "yes"]
    assert "'No answer' were read as missing in 'q', 'age'" in found.attrs["notes"][0]


def test_a_code_apart_from_its_scale_is_not_made_its_top(tmp_path):
    columns = {"a": [1, 2, 3, 9], "b": [3, 2, 1, 1]}
    labels = dict.fromkeys(columns, {1: "nie", 2: "selten", 3: "oft", 9: "weiß nicht"})  # noqa: RUF024
    found = survey(tmp_path, columns, labels)
    assert found.a.tolist() == [1, 2, 3, 9] and "missing_values=" in found.attrs["notes"][0]
    assert survey(tmp_path, columns, labels, missing_values="weiß nicht").a.cat.codes.tolist() == [
        0,
        1,
        2,
        -1,
    ]


def test_the_measurement_level_decides_the_order(tmp_path):
    columns = {name: [1, 2, 3, 1] for name in ("born", "lives", "grade", "bare")}
    labels = {name: {1: "north", 2: "south", 3: "west"} for name in ("born", "lives")}
    labels["grade"] = {1: "low", 2: "fair", 3: "high"}
    found = survey(tmp_path, columns, labels, dict.fromkeys(columns, "nominal") | {"grade": "ordinal"})
    assert [found[name].cat.ordered for name in labels] == [False, False, True]
    assert "calls 'bare' nominal" in found.attrs["notes"][1]


def test_old_stata_files_take_an_encoding_and_keep_integers_with_missing_values(tmp_path):
    frame = pd.DataFrame({"pay": pd.array([700, None, 300], "Int32"), "city": ["XXXX", "b", "b"]})
    frame.to_stata(path := tmp_path / "a.dta", write_index=False, version=114)
    path.write_bytes(path.read_bytes().replace(b"XXXX", "Łódź".encode("cp1250")))
    found = an.read_data(path, encoding="cp1250")
    assert found.city[0] == "Łódź" and found.pay.dtype == float and found.pay.sum() == 1000


@pytest.mark.parametrize("format", ["GCT 1.2", "GCT 1.3", "GEO"])
def test_a_file_that_lacks_declared_rows_is_cut_short(tmp_path, format):
    (tmp_path / "a.txt").write_text(DECLARED[format][0].split("\ng7")[0])
    with pytest.raises(an.DataError, match="cut short"):
        an.read_data(tmp_path / "a.txt")


@pytest.mark.parametrize("name", ["a.xpt", "a.dta"])
def test_a_survey_file_that_is_cut_short(tmp_path, name):
    import pyreadstat

    (pyreadstat.write_xport if name == "a.xpt" else pyreadstat.write_dta)(
        COUNTS, str(path := tmp_path / name)
    )
    assert an.read_data(path).shape == (9, 5)
    path.write_bytes(path.read_bytes()[: -100 if name == "a.xpt" else -20])
    with pytest.raises(an.DataError, match="cut short"):
        an.read_data(path)


def test_gct_says_which_columns_are_samples(tmp_path):
    (tmp_path / "a.gct").write_text(DECLARED["GCT 1.2"][0].replace("s0", "length").replace("s3", "POS"))
    assert list(an.read_data(tmp_path / "a.gct").index) == ["length", "s1", "s2", "POS", "s4"]


@pytest.mark.parametrize("cells_are_rows", [False, True])
def test_the_lists_beside_a_matrix_say_which_axis_is_which(tmp_path, cells_are_rows):
    (tmp_path / "matrix.mtx").write_bytes(matrix_market((COUNTS.T if cells_are_rows else COUNTS).to_numpy()))
    (tmp_path / "barcodes.tsv").write_text("\n".join(COUNTS.columns))
    np.testing.assert_array_equal(an.read_data(tmp_path).to_numpy(), COUNTS.T)
    (tmp_path / "peaks.bed").write_text("".join(f"chr2\t{j}0\t{j}9\n" for j in range(1, 10)))
    assert an.read_data(tmp_path)["chr2:30-39"].tolist() == COUNTS.loc["g2"].tolist()
    lines = [f"E{j}\té{j}\t{'Gene Expression' if j else 'Antibody Capture'}\n" for j in range(9)]
    (tmp_path / "features.tsv").write_text("".join(lines), encoding="cp1252")
    found = an.read_data(tmp_path, encoding="cp1252")
    assert found.columns[0] == "é0" and "1 of 'Antibody Capture', 8 of" in found.attrs["notes"][0]
