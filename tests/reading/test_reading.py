"""Files as people save them give the clean file's result, or a message that names the cause."""

import codecs
import zipfile

import pandas as pd
import pyreadstat
import pytest
import xlsxwriter
from support import EXAMPLES, blob_table, close

import discrim
from discrim import DiscrimError

WINE = (
    pd.read_csv(EXAMPLES / "wine_zh.csv")
    .iloc[::3, [0, 1, 12, 13]]
    .rename(columns={"酒精": "酒精(%vol)"})
)
CLEAN = WINE.to_csv(index=False, lineterminator="\n")


def outcome(source, target="种类", **options):
    result = discrim.analyze(source, target, **options)
    return [
        (*row[:2], float(f"{row[2]:.9g}"))
        for row in result.tables["classification_functions"].rows()
    ]


def write(folder, content, name="data.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def cells(change, separator=","):
    return "\n".join(separator.join(map(change, line.split(","))) for line in CLEAN.splitlines())


SAVED_AS = {
    "bom": codecs.BOM_UTF8 + CLEAN.encode(),
    "gbk": CLEAN.replace("\n", "\r\n").encode("gbk"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16-be": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "old mac": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": cells(lambda cell: '"' + cell.replace(".", ",") + '"'),
    "spaces": CLEAN.replace(",", " "),
    "aligned": cells(lambda cell: cell.rjust(12), ""),
    "padded": cells(lambda cell: f" {cell}\u3000"),
    "space then quote": cells(lambda cell: f'"{cell}"', ", "),
    "thousands": cells(lambda cell: f'"{int(cell):,}"' if cell.isdigit() else cell),
    "full width": cells(lambda cell: cell.translate({48 + at: 0xFF10 + at for at in range(10)})),
    "title": "表1 红酒, 2026\n\n" + CLEAN,
    "title that is the target": "种类,,,\n,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n   \n", 9),
    "empty columns": "\n".join(f",{line.replace(',', ',,', 1)},," for line in CLEAN.splitlines()),
    "pandas index": WINE.reset_index(drop=True).to_csv(),
    "row names": "\n".join(
        f"{at} " * bool(at) + line for at, line in enumerate(CLEAN.replace(",", " ").splitlines())
    ),
    "inch mark": "\n".join(
        line + (',5" tall' if at == 3 else ",size") for at, line in enumerate(CLEAN.splitlines())
    ),
    "counter": "\n".join(f"{at or '序号'},{line}" for at, line in enumerate(CLEAN.splitlines())),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_text_as_people_save_it(form, tmp_path):
    assert outcome(write(tmp_path, SAVED_AS[form], "x[1].csv")) == outcome(WINE)


def test_numbers_as_accountants_write_them(tmp_path):
    cells = ["(1.5)", "2.5-", "$1,234.50", "($3)", "<0.24", "1 000", "−4", "¥7"]
    table = {"x": cells, "y": list("ab") * 4}
    assert outcome(table, "y") == outcome(
        table | {"x": [-1.5, -2.5, 1234.5, -3, 0.12, 1000, -4, 7.0]}, "y"
    )
    rows = [["x", "y"], ["1,5", "a"], ["1.065", "a"], ["2,25", "b"], ["980", "b"]]
    expected = outcome({"x": [1.5, 1065, 2.25, 980], "y": list("aabb")}, "y")
    assert outcome(workbook(tmp_path / "a.xlsx", rows), "y") == expected


def test_cp1252_and_numbered_classes(tmp_path):
    table = (
        blob_table()
        .assign(y=lambda t: t["y"].map({"c0": "rosé", "c1": "brut", "c2": "crémant"}))
        .rename(columns={"x0": "acidité"})
    )
    assert outcome(write(tmp_path, table.to_csv(index=False).encode("cp1252")), "y") == outcome(
        table, "y"
    )
    path = write(tmp_path, "x,y\n1,1\n2,1.0\n3, 1\n6,10\n8,10.0\n9,2\n12,2\n7,NA\n")
    result = discrim.analyze(path, " Y ")
    assert result.model.classes_.tolist() == [1, 2, 10] and result.summary.unlabelled == 1


def workbook(path, rows, sheets=("data",)):
    with xlsxwriter.Workbook(path) as book:
        for name in sheets[:-1]:
            book.add_worksheet(name).write_row(0, 0, ["notes", "only"])
        sheet = book.add_worksheet(sheets[-1])
        sheet.write(1, 1, "a title")
        for at, row in enumerate(rows):
            sheet.write_row(3 + at, 1, row)
    return path


def test_a_workbook_keeps_digits_sheets_and_row_numbers(tmp_path):
    table = blob_table(1500).assign(x0=lambda t: t["x0"] * 1e-12)
    rows = [list(table.columns), *table.to_numpy().tolist()]
    rows[5][1] = repr(rows[5][1])
    path = workbook(tmp_path / "book.XLSX", rows, ("说明", "data"))
    close([row[2] for row in outcome(path, "y")], [row[2] for row in outcome(table, "y")], 1e-10)
    with pytest.raises(DiscrimError, match=r"no sheet 'x'.*说明, data"):
        discrim.analyze(path, "y", sheet="x")
    rows[1400][2] = "n.d."
    with pytest.raises(DiscrimError, match=r"'x2' should hold numbers, but row 1404 has 'n\.d\.'"):
        discrim.analyze(workbook(path, rows), "y")


def test_open_document_and_parquet(tmp_path):
    def cell(value):
        if isinstance(value, str):
            text = f"<text:p>{value}</text:p>"
            return f'<table:table-cell office:value-type="string">{text}</table:table-cell>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    rows = "".join(
        f"<table:table-row>{''.join(map(cell, row))}</table:table-row>"
        for row in [WINE.columns, *WINE.to_numpy()]
    )
    with zipfile.ZipFile(tmp_path / "wine.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml",
            "<office:document-content><office:body><office:spreadsheet>"
            f'<table:table table:name="a">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    WINE.to_parquet(tmp_path / "wine.parquet", index=False)
    assert outcome(tmp_path / "wine.ods") == outcome(tmp_path / "wine.parquet") == outcome(WINE)


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_value_labels(suffix, tmp_path):
    table = blob_table().assign(y=lambda t: t["y"].str[1].astype(int), x1=lambda t: t["x1"].round())
    labels = {"y": {0: "甲", 1: "乙"}, "x1": {0: "zero"}}
    getattr(pyreadstat, f"write_{suffix}")(
        table, str(tmp_path / f"data.{suffix}"), variable_value_labels=labels
    )
    named = table.assign(y=table["y"].map({0: "甲", 1: "乙", 2: "2"}))
    assert set(outcome(tmp_path / f"data.{suffix}", "y")) == set(outcome(named, "y"))


def test_no_header(tmp_path):
    path = write(tmp_path, CLEAN.split("\n", 1)[1])
    assert [row[1:] for row in outcome(path, 4, no_header=True)] == [
        row[1:] for row in outcome(WINE)
    ]
    with pytest.raises(DiscrimError, match="no_header"):
        discrim.analyze(path, "种类")


BASE = "a,b,y\n1,5,p\n2,3,p\n4,4,p\n3,1,p\n6,9,q\n8,6,q\n7,7,q\n9,9,q\n"


@pytest.mark.parametrize(
    ("text", "cause", "remedy"),
    [
        (BASE.replace("9,9,q", "9,9,Q"), r"q \(3\), Q \(1\)", {"label_case": "merge"}),
        (
            BASE.replace("a,b", "a,a"),
            "Columns 1 and 2 have the same name, 'a'",
            {"duplicate_headers": "number"},
        ),
        (
            BASE.replace(",", ";").replace("8;6", "8;6,125"),
            "'6,125' in row 7, column 'b'",
            {"decimal": ","},
        ),
        (
            "title\n\n" + BASE.replace("2,3", "2,3o"),
            "'b' should hold numbers, but row 5 has '3o'",
            {"exclude": "b"},
        ),
        (BASE.replace("9,9,q", "9,9,q."), r"q \(3\), q\. \(1\)", {"label_case": "merge"}),
        (BASE.replace("2,3", "2,inf"), "row 3 has 'inf'", None),
        (BASE.replace("2,3", "2,3,5"), "more cells in row 3", None),
        (BASE.replace("2,3,p", '2,3,"p'), "never closed.*2,3", None),
        (BASE.replace(",y", ",yy"), "Did you mean: yy", None),
        (BASE + "4,44,Total\n7,8,q\n", "looks like a total", {"skip_rows": 10}),
        (
            BASE + BASE[6:] * 2 + "1,,r\n2,,r\n",
            r"Class 'r' would be left out.*b \(2\)",
            {"exclude": "b"},
        ),
        ("a,b,y\n", "no rows", None),
        ("", "no rows", None),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(text, cause, remedy, tmp_path):
    path = write(tmp_path, text)
    with pytest.raises(DiscrimError, match=cause):
        discrim.analyze(path, "y")
    if remedy:
        assert discrim.analyze(path, "y", **remedy).summary.rows >= 8


@pytest.mark.parametrize(
    "name", ["a.xlsx", "a.xls", "a.ods", "a.parquet", "a.sav", "a.dta", "a.csv"]
)
def test_damaged_files(name, tmp_path):
    with pytest.raises(DiscrimError, match=name):
        discrim.analyze(write(tmp_path, b"PK\x03\x04" + bytes(200) + bytes(range(256)), name), "y")


def test_a_remote_cell_is_refused_before_it_fills_memory(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "y")
        sheet.write(1_000_000, 16_000, 1)
    with pytest.raises(DiscrimError, match="stray cell"):
        discrim.analyze(tmp_path / "a.xlsx", "y")


def test_merged_cells_dates_and_a_sheet_of_notes(tmp_path):
    table = blob_table(30).sort_values("y", ignore_index=True)
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        notes, sheet = book.add_worksheet(), book.add_worksheet()
        for at, row in enumerate([["name", "meaning"], ["x0", "length"], ["y", "the class"]]):
            notes.write_row(at, 0, row)
        sheet.merge_range(0, 0, 1, 0, "y")
        sheet.merge_range(0, 1, 0, 4, "measurements")
        sheet.write_row(1, 1, ["x0", "x1", "x2", "x3", "day", "seen"])
        for label, group in table.groupby("y"):
            sheet.merge_range(group.index[0] + 2, 0, group.index[-1] + 2, 0, label)
        for at, row in enumerate(table.drop(columns="y").to_numpy().tolist()):
            sheet.write_row(at + 2, 1, row)
        sheet.write(2, 5, 45292, book.add_format({"num_format": "yyyy-mm-dd"}))
        sheet.write(2, 6, False)
    assert outcome(tmp_path / "a.xlsx", "y") == outcome(table, "y")
    assert discrim.analyze(tmp_path / "a.xlsx", "y").predictions.row(0)[5:7] == (
        "2024-01-01",
        "FALSE",
    )
