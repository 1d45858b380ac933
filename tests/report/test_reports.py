"""Each format, in both languages, with labels that try not to be text."""

import csv
import re
import shutil
import subprocess
import warnings
import zipfile

import docx
import matplotlib.style
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from support import DATA, EXAMPLES, blob_table, close, read_json

import discrim
from discrim.base.wrapping import display_width
from discrim.data.tables import writing
from discrim.request.options import OPTIONS

HOSTILE = ["<script>alert(1)</script>", "=1+1", "$x^$ [red]\x1b[31m", "<r>&</r>"]


VARIANTS = [
    {"method": "linear", "costs": ["c0:c1=5"], "stepwise": True, "min_posterior": 0.6},
    {"method": "quadratic", "pooling": "auto", "validate": "holdout", "repeats": 2},
    {"method": "distance", "covariance": "separate", "groups": "g"},
    {"method": "distance", "covariance": "identity", "validate": "none"},
    {"method": "fisher", "components": 1, "spread": "separate"},
    {"method": "fisher", "classes": "c0,c1", "threshold": "spread-weighted", "permutations": 5},
    {"method": "density", "density": "neighbors", "weights": "g"},
    {"method": "kernel-fisher", "validate": "holdout"},
    {"balance": "easy-ensemble", "classes": "c0,c2", "folds": 3},
]


@pytest.mark.parametrize(
    "options", VARIANTS, ids=lambda options: "-".join(map(str, options.values()))
)
def test_every_method_reports_in_both_languages(options, tmp_path):
    table = blob_table().assign(g=np.arange(120) % 20 + 1)
    table.loc[:3, "y"], table.loc[[2, 9], "x1"] = None, None
    result = discrim.analyze(table, "y", steps=True, exclude="g", **options)
    assert not re.search(r"\bnan\b|None(?! of| \(Euclid)", result.text("en", True))
    words = set(re.findall("[A-Za-z]{4,}", result.text("zh", True).split("以下命令")[0]))
    assert words <= {
        "Wilks",
        "Brier",
        "Excel",
        "logit",
        "Lambda",
        "Pillai",
        "Hotelling",
        "Lawley",
        "Mardia",
        "Fisher",
        "Bayes",
        "SPSS",
        "Kappa",
        "Wilson",
        "DeLong",
        "discrim",
        "data",
        "independent",
        "rows",
        "EasyEnsemble",
        "auto",
        "equal",
        "linear",
        *OPTIONS,
    }
    result.save(tmp_path / "a.html", "zh")
    result.save(tmp_path / "a.json", "zh")
    assert (tmp_path / "a.html").read_text(encoding="utf-8").count("<img") >= 3
    assert set(read_json(tmp_path / "a.json")["tables"]) == set(result.tables)
    discrim.save(result.model, tmp_path / "model.json")
    again = discrim.predict(tmp_path / "model.json", table)
    placed = result.predictions["predicted"].is_not_null()
    assert (
        again.predictions["predicted"]
        .filter(placed)
        .equals(result.predictions["predicted"].filter(placed))
    )
    assert "判别" in again.text("zh", True)


@pytest.mark.parametrize(
    "name",
    sorted(path.name for path in (DATA / "hard-cases").glob("*.csv") if "within" not in path.name),
)
def test_hard_cases_reach_a_report(name, tmp_path):
    result = discrim.analyze(DATA / "hard-cases" / name, "y", steps=True)
    result.save(tmp_path / "a.html")
    assert not re.search(r"\bnan\b", result.text(full=True))


@pytest.fixture(scope="module")
def hostile():
    table = blob_table(classes=4)
    table["y"] = [HOSTILE[int(label[1])] for label in table["y"]]
    table.columns = [*HOSTILE, "@y"]
    return discrim.analyze(
        table.assign(code="007", change="-5", long="110101199003071234"), "@y", predictors=HOSTILE
    )


def test_labels_stay_text_in_the_terminal_and_in_html(hostile, tmp_path):
    assert "\x1b" not in hostile.text(full=True) and "[red]" in hostile.text()
    hostile.save(tmp_path / "a.html")
    for page in ((tmp_path / "a.html").read_text(encoding="utf-8"), hostile._repr_html_()):
        assert "<script" not in page and "&lt;script&gt;" in page
        assert not re.search(r'(src|href)="(?!data:|#)', page), "nothing is loaded from outside"


def test_labels_stay_text_in_spreadsheets(hostile, tmp_path):
    hostile.save(tmp_path / "a.xlsx")
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    formulas = [
        (sheet.title, cell.value)
        for sheet in book
        for row in sheet.rows
        for cell in row
        if cell.data_type == "f"
    ]
    assert {title for title, _ in formulas} == {"Calculator"} and not any(
        "1+1" in text for _, text in formulas
    )
    header, first = list(book["Predictions"].values)[:2]
    assert (header[1], header[3], first[5:8]) == (
        "=1+1",
        "<r>&</r>",
        ("007", -5, "110101199003071234"),
    )
    hostile.save_predictions(tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.reader(stream))
    assert not any(cell.startswith(("=", "@")) for row in rows for cell in row)
    assert rows[0][1] == "'=1+1" and rows[1][5:7] == ["007", "-5"]
    hostile.save_predictions(tmp_path / "a.parquet")
    assert pl.read_parquet(tmp_path / "a.parquet").equals(hostile.predictions)


def test_word_is_a4_with_three_line_tables(hostile, tmp_path):
    hostile.save(tmp_path / "a.docx", "zh")
    file = docx.Document(tmp_path / "a.docx")
    assert round(file.sections[0].page_height.cm, 1) == 29.7 and len(file.inline_shapes) == 4
    assert "表 1  个案处理摘要" in [paragraph.text for paragraph in file.paragraphs]
    assert HOSTILE[0] in {cell.text for table in file.tables for cell in table.columns[0].cells}
    with zipfile.ZipFile(tmp_path / "a.docx") as archive:
        body = archive.read("word/document.xml").decode()
        assert 'w:eastAsia="SimSun"' in archive.read("word/styles.xml").decode()
    assert body.count('w:sz="12"') == 2 * len(file.tables) and "insideH" not in body


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice to work out formulas")
@pytest.mark.parametrize(
    ("costs", "calibrate"),
    [(None, False), (["virginica:versicolor=30"], False), (["virginica:versicolor=30"], True)],
)
def test_the_calculator_classifies_a_typed_sample(costs, calibrate, tmp_path):
    result, sample = (
        discrim.analyze(EXAMPLES / "iris.csv", "Species", costs=costs, calibrate=calibrate),
        [6.3, 2.8, 5.1, 1.5],
    )
    result.save(tmp_path / "a.xlsx")
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    for row, value in enumerate(sample, 13):
        book["Calculator"].cell(row, 2, value)
    book.save(tmp_path / "typed.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    subprocess.run(
        ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "out", "typed.xlsx"],
        cwd=tmp_path,
        check=True,
        capture_output=True,
    )
    sheet = openpyxl.load_workbook(tmp_path / "out" / "typed.xlsx", data_only=True)["Calculator"]
    assert (
        sheet["B4"].value
        == result.model.predict([sample])[0]
        == ("virginica" if costs else "versicolor")
    )
    close(
        [sheet.cell(7, column).value for column in (4, 5, 6)],
        result.model.predict_proba([sample])[0],
    )


def test_more_rows_than_a_sheet_holds_is_an_error(hostile, tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "SHEET_ROWS", 120)
    with pytest.raises(discrim.DiscrimError, match="An Excel sheet cannot hold"):
        hostile.save_predictions(tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("method", ["linear", "quadratic"])
def test_the_printed_equations_reproduce_the_classes(method):
    table = blob_table(500, 3, gap=0.3)
    table.iloc[:, :3] = table.iloc[:, :3] * [1e-3, 1, 50] + [0, 300, 0]
    result = discrim.analyze(table, "y", method=method)
    equations = re.findall(r"^  c\d = (.*)$", result.text().replace("\n      ", " "), re.MULTILINE)
    scores = [
        table.eval(each.replace("−", "-").replace("×", "*").replace("²", "**2"), engine="python")
        for each in equations
    ]
    assert [f"c{label}" for label in np.argmax(scores, axis=0)] == result.predictions[
        "predicted"
    ].to_list()


def test_chinese_aligns_in_the_terminal_and_renders_in_charts(tmp_path):
    result = discrim.analyze(pd.read_csv(EXAMPLES / "wine_zh.csv"), "种类", lang="zh")
    lines = result.text().split("混淆矩阵（回代）\n")[1].splitlines()[:5]
    assert len(set(map(display_width, lines))) == 1
    figures = result.figures()
    assert set(figures) == {"scores", "structure", "confusion", "roc"}
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # A missing glyph warns.
        for figure in figures.values():
            figure.savefig(tmp_path / "chart.png")


def test_the_users_chart_style_does_not_reach_a_report(tmp_path):
    result = discrim.analyze(blob_table(), "y")
    result.save(tmp_path / "plain.html")
    with matplotlib.style.context(
        ["dark_background", {"lines.linewidth": 9, "savefig.bbox": "tight"}]
    ):
        result.save(tmp_path / "dark.html")
        assert matplotlib.rcParams["lines.linewidth"] == 9
    assert (tmp_path / "dark.html").read_bytes() == (tmp_path / "plain.html").read_bytes()
