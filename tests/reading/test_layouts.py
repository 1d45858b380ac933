"""Rows that are no cases, tables on their side, stray quotes, folders, and files' kinds."""

import gzip
import io

import pandas as pd
import pyreadstat
import pytest
from support import blob_table, close

import discrim
from discrim import DiscrimError
from discrim.data import column_scan
from discrim.data.tables import reading, text
from discrim.data.tables.records import find_delimiter

TABLE = blob_table(60).round(2).sort_values("y", ignore_index=True)
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")
HEADER, *LINES = CLEAN.splitlines()
NUMBERS = TABLE.drop(columns="y")


@pytest.fixture(params=["whole", "streamed"])
def read(request, tmp_path, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(text, "PIECE_BYTES", 700)
        monkeypatch.setattr(column_scan, "MEMORY_BYTES", 100)
        monkeypatch.setattr(reading, "MOST_HELD_BYTES", 0)

    def analyze(content, target="y", name="data.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return discrim.analyze(tmp_path / name, target, **options)

    return analyze


def assert_clean(result):
    expected = discrim.analyze(TABLE, "y").predictions["posterior_c0"]
    close(result.predictions["posterior_c0"], expected)


def notice_text(result):
    return " ".join(map(str, result.notices))


def line(numbers, last):
    return ",".join([*map(str, numbers.round(2)), last])


@pytest.mark.parametrize(
    ("above", "below", "rows"),
    [
        (["cm,cm,g,g,"], [], "row 2."),
        (["-,-,-,-,"], [], "row 2."),
        (["c,c,c,c,d", ",,,,class"], [], "row 2, row 3."),
        ([], ["", "Source: our notebook, 2026", "a,b,c,d,e,f,g"], "row 63, row 64."),
        ([], [",,,,注：数据来自实验"], "row 62."),
        ([], [line(NUMBERS.mean(), "平均值"), line(NUMBERS.std(), "SD")], "row 62, row 63."),
    ],
)
def test_units_totals_and_notes_are_passed_over(read, above, below, rows):
    result = read("\n".join([HEADER, *above, *LINES, *below]))
    assert_clean(result)
    assert rows in notice_text(result)


def test_subtotals_go_but_a_class_called_average_stays(tmp_path):
    lines = [HEADER]
    for _, group in TABLE.groupby("y"):
        lines += [
            *group.to_csv(index=False, header=False).split(),
            line(group.iloc[:, :4].mean(), "Mean"),
        ]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    assert_clean(discrim.analyze(tmp_path / "a.csv", "y"))
    for content in (CLEAN.replace("c2", "average"), CLEAN + line(NUMBERS.sum(), "")):
        (tmp_path / "a.csv").write_text(content)
        assert_clean(discrim.analyze(tmp_path / "a.csv", "y"))


def test_ordinary_last_rows_are_no_totals(read):
    sparse = pd.DataFrame(0, range(60), list("abcdefghijkl")).assign(x=TABLE["x0"], y=[0, 1] * 30)
    assert read(sparse.to_csv(index=False)).summary.rows == 60
    assert read(CLEAN.replace("c2", "n") + line(NUMBERS.sum(), "Total")).summary.rows == 60


def test_rows_are_skipped_by_number_and_keep_their_numbers(read):
    content = "\n".join([HEADER, "1,1,1,1,unit", *LINES[:50], "9,9,9,9,c0", "x", *LINES[50:]])
    assert_clean(read(content, skip_rows=[2, "53-54"]))
    with pytest.raises(DiscrimError, match="row 54 has 'x'"):
        read(content, skip_rows="2,53")
    with pytest.raises(DiscrimError, match="names row 99"):
        read(content, skip_rows=99)
    assert read(CLEAN + line(NUMBERS.sum(), ""), skip_rows="none").summary.unlabelled == 1


def test_a_last_row_with_a_class_is_no_note(read):
    with pytest.raises(DiscrimError, match=r"row 62 has 'n\.d\.'"):
        read(CLEAN + "n.d.,n.d.,n.d.,n.d.,c2")


@pytest.mark.parametrize("target", ["c0", "c2", "5", LINES[30].split(",")[0]])
def test_a_row_of_data_is_never_the_header(read, target):
    with pytest.raises(DiscrimError, match=r"Row 1 .* looks like data.*no_header"):
        read("\n".join(LINES), target)


def test_headers_that_are_numbers_and_targets_that_are_cells(read, tmp_path):
    assert_clean(read("\n".join(["400,402,404,406,y", *LINES])))
    assert_clean(read("\n".join(["0,1,2,3,4", *LINES]), 4))
    with pytest.raises(DiscrimError, match="no column 'c1'"):
        read(CLEAN, "c1")
    model = discrim.LinearDiscriminant().fit(NUMBERS.to_numpy(), TABLE["y"])
    NUMBERS.to_csv(tmp_path / "new.csv", index=False, header=False)
    with pytest.raises(DiscrimError, match="no_header"):
        discrim.predict(model, tmp_path / "new.csv")
    assert_clean(discrim.predict(model, tmp_path / "new.csv", no_header=True))


def test_a_header_of_two_rows(read):
    result = read("\n".join(["sepal,,petal,,y", "x0,x1,x2,x3,", *LINES]))
    assert result.model.feature_names_in_.tolist() == list(NUMBERS)


def test_samples_in_columns(tmp_path):
    turned = TABLE.rename(index="s{}".format).T
    turned.to_csv(tmp_path / "a.csv")
    turned.to_excel(tmp_path / "a.xlsx")
    for source in (tmp_path / "a.csv", tmp_path / "a.xlsx", turned.reset_index()):
        assert_clean(result := discrim.analyze(source, "y"))
        assert_clean(discrim.analyze(source, "y", transpose=True))
    turned.drop("y").to_csv(tmp_path / "new.csv")
    assert_clean(discrim.predict(result.model, tmp_path / "new.csv"))


def test_classes_side_by_side(read):
    with pytest.raises(DiscrimError, match="one row for each sample"):
        read("ill,,well,\na,b,a,b\n1,2,3,4\n2,3,4,6\n3,1,5,5\n")
    with pytest.raises(DiscrimError, match="one row for each sample"):
        read("ill,well\n1,2\n2,3\n3,1\n")


@pytest.mark.parametrize("dittos", [(5, 20), (5, 6), (7,), (3, 9, 59)])
@pytest.mark.parametrize("form", ["{line},{note}", "{note},{line}"])
def test_ditto_marks_swallow_no_rows(read, dittos, form):
    notes = ['"' if at in dittos else "ok" for at in range(60)]
    lines = [
        form.format(line=a, note=b) for a, b in zip([HEADER, *LINES], ["n", *notes], strict=True)
    ]
    result = read("\n".join(lines))
    assert_clean(result)
    assert result.predictions["n"].to_list() == notes


def test_long_cells_and_cells_of_several_lines(read):
    notes = ["a, b\nc", "x" * 200_000, '5" tall', "\nlate"] + ["ok"] * 56
    result = read(TABLE.assign(n=notes).to_csv(index=False))
    assert result.predictions["n"].to_list() == notes


def test_doubled_tabs_wide_commas_and_text_under_another_name(read):
    tabs = [
        each.replace(",", "\t" * (1 + at % 3), at % 5).replace(",", "\t")
        for at, each in enumerate(LINES)
    ]
    assert_clean(read("\n".join([HEADER.replace(",", "\t"), *tabs]), name="a.xls"))
    assert_clean(read(CLEAN.replace(",", "，"), name="a.xlsx"))
    assert_clean(read(CLEAN.replace(",c", "，c").replace(",-", "，-")))
    assert_clean(read(CLEAN.replace("x0", "BMI")))


@pytest.mark.parametrize(
    ("row", "delimiter"),
    [
        ("1,5;2,25;a", ";"),
        ("1,5\t2,25\tNew York, NY", "\t"),
        ("1,5 2,25 a", " "),
        ("1.5, 2, a", ","),
        ("the old town hall,1", ","),
        ("1|2|a b", "|"),
        ("1,2,甲，乙", ","),
        ('"a;b",1,2', ","),
        ("15", ","),
    ],
)
def test_delimiters(row, delimiter):
    assert find_delimiter("A title; with, marks\n" + f"{row}\n" * 8) == delimiter


def test_valid_utf8_is_utf8(read):
    assert "élevé" in read(CLEAN.replace("c2", "élevé")).model.classes_


def test_arff_and_sas(tmp_path):
    declared = "".join(f"@ATTRIBUTE '{name}' REAL\n" for name in NUMBERS)
    rows = "\n".join(each.replace(",c0", ", 'c0'") + ",1" for each in LINES)
    declared += "@attribute y {c0,c1,c2}\n@attribute k {1,2}\n"
    content = f"% note\n@relation r\n{declared}@data\n%\n{rows}"
    (tmp_path / "a.arff").write_text(content)
    assert_clean(result := discrim.analyze(tmp_path / "a.arff", "y"))
    assert "categorical, and was not used: k" in notice_text(result)
    pyreadstat.write_xport(TABLE, str(tmp_path / "a.xpt"))
    assert_clean(discrim.analyze(tmp_path / "a.xpt", "y"))


def picture():
    from matplotlib.figure import Figure

    Figure((1, 1)).savefig(stream := io.BytesIO(), format="png")
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.csv", lambda: b"%PDF-1.4\n1 0 obj", "a PDF"),
        ("a.xlsx", picture, "a picture"),
        ("a.xls", lambda: b"\n<html><table><tr><td>1</td></tr></table>", "a web page"),
        ("a.RData", lambda: gzip.compress(b"RDX3\n"), "an R data file"),
        ("a.mat", lambda: b"MATLAB 5.0 MAT-file".ljust(124) + bytes(range(9)) * 9, "a MATLAB file"),
    ],
)
def test_other_kinds_of_file_are_named(read, name, content, kind):
    with pytest.raises(DiscrimError, match=f"is {kind}.* as CSV"):
        read(content(), name=name)


def test_too_many_columns(read):
    with pytest.raises(DiscrimError, match="150000 columns"):
        read(",".join(f"a_long_name_{at}" for at in range(150_000)) + "\n" + "1," * 149_999 + "1\n")


def test_a_folder_of_partitions(tmp_path):
    TABLE.to_parquet(tmp_path, partition_cols=["y"])
    (tmp_path / ".ipynb_checkpoints").mkdir()
    (tmp_path / ".ipynb_checkpoints" / "a.csv").write_text(CLEAN)
    (tmp_path / "notes.txt").write_text("notes")
    assert_clean(result := discrim.analyze(tmp_path, "y"))
    assert "notes.txt" in notice_text(result) and result.predictions["y"].to_list() == list(
        TABLE["y"]
    )


@pytest.mark.parametrize(
    ("cells", "beside", "delimiter", "scale"),
    [
        (["5.063", "4.934"], ['"2,3"', "ok", "ok"], ",", [5.063, 4.934]),
        (["1,250", "3,125"], ["0,5"], ";", [1.25, 3.125]),
        (['"1,250"', '"3,125"'], ["0.5"], ",", [1250, 3125]),
        (["1.065", "735"], ["0,5"], ";", [1065, 735]),
        (["1.137", "0.963"], ["0,5"], ";", [1.137, 0.963]),
        (["1.137", "1.066"], ["0,5"], ";", "as a decimal, or as thousands"),
        (["5.063"] * 59 + ['"2,3"'], ["1"], ",", "both points and commas"),
        (["3", "1"] * 29 + ["1,250", "2"], ["1"], ";", "'1,250' in row 60"),
        (["45%", "45"], ["1"], ",", "percentages"),
        (["45%", "0"], ["1"], ",", [0.45, 0]),
        (["<0.05", "0.4", "≤ 1"], ["1"], ",", [0.025, 0.4, 0.5]),
    ],
)
def test_a_columns_own_cells_decide_how_it_is_read(read, cells, beside, delimiter, scale):
    rows = [
        (cells[at % len(cells)], beside[at % len(beside)], "ab"[at // 30], "pad" * 9)
        for at in range(60)
    ]
    content = "\n".join(map(delimiter.join, [("x", "z", "y", "n"), *rows]))
    if isinstance(scale, str):
        with pytest.raises(DiscrimError, match=scale):
            read(content)
    else:
        means = read(content).model.means_
        close(means[:, 0], pd.Series(scale).mean())
