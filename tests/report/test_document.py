"""The report as a document: its body and appendix, its sentences, its tables and its charts."""

import re
import zipfile
from collections import Counter
from datetime import UTC, datetime, timedelta

import docx
import numpy as np
import openpyxl
import pandas as pd
import pytest
from matplotlib.text import Text
from support import EXAMPLES, blob_table

import discrim
from discrim.base.messages import Translator
from discrim.methods.linear import Linear
from discrim.report import outputs
from discrim.report.build import _SECTIONS, build, for_reading
from discrim.report.charts.style import shortened
from discrim.report.document import Cell, Chart, Paragraph, TableBlock
from discrim.report.sections.variables import spectrum_of
from discrim.report.writer import leaders, number_text
from discrim.request.options import SECTIONS
from discrim.steps.pca import Projection


def read(result, lang="en"):
    return for_reading(result._outcome, Translator(lang))


def blocks(sections, kind=TableBlock | Chart):
    return [block for each in sections for block in each.blocks if isinstance(block, kind)]


def prose(sections):
    return [
        text
        for block in blocks(sections, object)
        for text in ([block.text] if isinstance(block, Paragraph) else [block.guide, block.finding])
        if text
    ]


def captioned(document, start):
    everything = blocks([*document.sections, *document.appendix])
    return next(block for block in everything if block.caption.startswith(start))


def spectra(names):
    random, codes = np.random.default_rng(0), np.arange(60) % 3
    bump = np.exp(-np.square((np.arange(len(names)) - 70) / 4))
    X = random.normal(size=(60, len(names))) + 3 * codes[:, None] * bump
    return pd.DataFrame(X, columns=names).assign(y=[f"c{code}" for code in codes])


@pytest.fixture(scope="module")
def iris():
    return discrim.analyze(EXAMPLES / "iris.csv", "Species")


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"stepwise": True, "classes": "c0,c1", "costs": ["c0:c1=5"], "steps": True},
        {"method": "pls", "validate": "holdout"},
        {"method": "mixture", "subclasses": 2, "pca": 2},
        {"method": "quadratic", "robust": True, "select": 2},
    ],
    ids=str,
)
def test_the_body_cites_everything_and_repeats_nothing(options, lang):
    table = blob_table()
    table.loc[:3, "y"] = None
    document = read(discrim.analyze(table, "y", **options), lang)
    body = " ".join(prose(document.sections))
    for block in blocks([*document.sections, *document.appendix]):
        assert re.search(rf"(?<!附){block.label}(?!\d)", body), block.caption
    texts = prose([*document.sections, *document.appendix])
    sentences = Counter(each for text in texts for each in re.split(r"(?<=\.) |(?<=。)", text))
    assert [each for each, count in sentences.items() if each and count > 1] == []
    for block in blocks([*document.sections, *document.appendix]):
        assert not block.finding or re.search(r"[^.。][.。]$", block.finding), block.finding


def test_the_body_is_short_and_nothing_leaves_excel(iris, tmp_path):
    document = read(iris)
    assert len(blocks(document.sections, TableBlock)) <= 14
    assert captioned(document, "Pooled within-class covariances").label == "Table A1"
    chosen = discrim.analyze(EXAMPLES / "iris.csv", "Species", sections="summary")
    assert chosen.tables.keys() == iris.tables.keys()
    chosen.save(tmp_path / "a.xlsx")
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    cells = {value for sheet in book for row in sheet.values for value in row}
    shown = blocks([*document.sections, *document.appendix])
    assert {each.subject or each.caption for each in shown} <= cells
    iris.save(tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert page.index("Wilks&#39; lambda") < page.index("<details") < page.index("<b>Table A1</b>")
    anchor = re.search(r'<a href="#(block-\d+)">Table A1</a>', page)[1]
    assert re.search(rf'id="{anchor}">\s*<figcaption><b>Table A1<', page)


def test_named_sections_come_whole_and_alone():
    result = discrim.analyze(blob_table(), "y", sections=["tests, selection"])
    document = read(result)
    assert [each.key for each in document.sections] == ["tests", "selection"]
    assert not document.appendix and captioned(document, "Multivariate").label == "Table 2"
    assert "no results for “Stepwise selection”" in result.text() and "Pillai" in result.text()
    assert set(_SECTIONS) - {"predictions"} <= set(SECTIONS)
    with pytest.raises(discrim.DiscrimError, match="summary, comparison"):
        discrim.analyze(blob_table(), "y", sections="tset")


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_word_keeps_flags_for_its_appendix(lang, tmp_path):
    table = blob_table(classes=2, gap=0.1).assign(name=[f"n{at}" for at in range(120)])
    outcome = discrim.analyze(table, "y", method="auto", pca=2)._outcome
    outputs.save(outcome, Translator(lang, "command"), [tmp_path / "a.docx"])
    file = docx.Document(tmp_path / "a.docx")
    texts = ["".join(each.itertext()) for each in file.element.body]
    start = next(at for at, each in enumerate(texts) if each.startswith(("Appendix", "附录")))
    body, appendix = " ".join(texts[:start]), " ".join(texts[start:])
    assert "--" not in body and "--positive" in appendix and "--pca 2" in appendix
    assert ("the positive class is" if lang == "en" else "为正类") in body
    assert abs(file.core_properties.created - datetime.now(UTC)) < timedelta(minutes=5)
    with zipfile.ZipFile(tmp_path / "a.docx") as archive:
        settings, xml = (
            archive.read(f"word/{name}.xml").decode() for name in ("settings", "document")
        )
    assert re.search(r'"compatibilityMode"[^>]*w:val="15"', settings)
    assert set(re.findall(r"REF (_Ref\d+)", xml)) == set(re.findall(r'w:name="(_Ref\d+)"', xml))


def test_a_citation_shares_the_brackets_of_a_p_value(iris):
    table = captioned(read(iris), "Box's M test")
    assert table.finding.endswith(f"differ significantly (p < 0.001; {table.label}).")
    assert "differ significantly (p < 0.001)." in " ".join(iris.text(full=True).split())


def test_the_users_own_words_are_not_taken_for_sentences_or_citations():
    table = blob_table(classes=2, gap=0.1)
    table["y"] = table["y"].map({"c0": "Table 1", "c1": "St. Paul"})
    outcome = discrim.analyze(table, "y")._outcome
    document = for_reading(outcome, Translator(interface="command"), advice_apart=True)
    finding = captioned(document, "Functions at group centroids").finding
    cited = [text for text, anchor in document.citations(finding) if anchor]
    assert "“Table 1”" in finding and len(cited) == 1
    advice = [block.text for block in document.appendix[-1].blocks]
    assert any(re.fullmatch(r"Notice \d: Change it with --positive.", text) for text in advice)


def test_any_table_of_a_method_or_step_is_shown(monkeypatch):
    own = {
        "thresholds_tried": [{"class": "rest", "rank": 1, "amount": 0.5, "remark": "kept"}],
        "importance": [{"variable": "x0", "shrunken_difference": 1.25}],
    }
    monkeypatch.setattr(Linear, "tables", lambda self, rule: own)
    monkeypatch.setattr(Projection, "tables", lambda self: {"clipped": [{"count": 3}]})
    document = read(discrim.analyze(blob_table(), "y", versus_rest="c1", pca=2), "zh")

    def texts(caption):
        table = captioned(document, caption)
        return [*table.header, *(cell.text for cell in table.rows[0])]

    header = ["类别", "rank", "amount", "remark"]
    assert texts("thresholds_tried") == [*header, "其余", "1", "0.500", "kept"]
    assert texts("clipped") == ["个案数", "3"]
    assert texts("变量的重要性") == ["变量", "shrunken_difference", "x0", "1.250"]


def test_every_significant_function_is_interpreted(iris):
    for caption in ("Canonical discriminant function", "Structure matrix", "Functions at group"):
        finding = captioned(read(iris), caption).finding
        assert "function 1" in finding and "function 2" in finding


def test_a_tie_is_no_finding():
    assert leaders("abc", [0.8, 0.80001, 0.8], "percent") == []
    assert leaders("abc", [0.8, 0.7, 0.8], "percent") == ["a", "c"]
    x = [0, 1, 2, 3, 12, 10, 11, 13, 14, 1.5]
    result = discrim.analyze({"x": x, "y": ["a"] * 5 + ["b"] * 5}, "y")
    text = result.text(full=True)
    assert "every class has a recall of 80.0%" in text
    assert "lowest recall" not in text and "commonest" not in text


def test_the_method_paragraph_names_what_decided_the_result():
    table = blob_table()
    table.loc[:3, "y"], table.loc[[12, 19], "x1"] = None, None
    options = {
        "missing": "drop",
        "validate": "holdout",
        "select": 2,
        "priors": "c0=0.25,c1=0.25,c2=0.5",
    }
    result = discrim.analyze(
        table, "y", method="kernel-fisher", kernel="polynomial", degree=2, **options
    )
    paragraph = read(result).sections[-1].blocks[0].text
    trained, tested = (f"{each.n:g}" for each in result.metrics.values())
    for part in (
        "120 samples in all: 114 analysed, 4 of unknown class",
        "2 excluded for missing values",
        f"trained on {trained} samples and tested on {tested}",
        "described by 4 variables",
        "The final rule used 2",
        "The polynomial was of degree 2",
        "0.500 for “c2”",
    ):
        assert part in paragraph


def test_stepwise_variables_are_summarized_in_order_of_entry():
    result = discrim.analyze(EXAMPLES / "iris.csv", "Species", stepwise=True)
    entered = ", ".join(result.tables["stepwise"]["variable"])
    assert entered.startswith("Petal.Length")
    assert f"order of entry: {entered}. No variable was removed." in " ".join(result.text().split())


@pytest.mark.parametrize("method", ["linear", "quadratic"])
def test_thesis_equations_are_even_and_reproduce_the_classes(method):
    table = blob_table(300, 3, gap=0.3).assign(colour=["red", "blue", "red", "red"] * 75)
    table.iloc[:, :3] = table.iloc[:, :3] * [1e-2, 1, 50] + [0, 30, 0]
    result = discrim.analyze(
        table, "y", method=method, categorical="colour", sections="classification"
    )
    *equations, key = (each.text for each in blocks(read(result).sections, Paragraph)[1:])
    assert "Y₃ is the function of class “c2”; X₁ is x0" in key and "X₄ is [colour=" in key
    assert len({len(each) for each in re.findall(r"\.(\d+)", " ".join(equations))}) == 1
    level = re.search(r"colour=(\w+)", key)[1]
    X = np.array(table.iloc[:, :3].assign(colour=table["colour"] == level), float).T
    scores = []
    for equation in equations:
        formula = re.sub("X(.)", lambda found: f"*X[{ord(found[1]) - ord('₁')}]", equation[5:])
        scores.append(eval(formula.replace("−", "-").replace("²", "**2"), {"X": X}))
    assert [f"c{at}" for at in np.argmax(scores, axis=0)] == result.predictions[
        "predicted"
    ].to_list()


def test_one_rounding_rule(iris, tmp_path):
    assert number_text(229 / 400, "percent") == "57.3%" and number_text(0.0625, "unit") == "0.063"
    assert number_text(-1e-9, "unit") == "0.000" and number_text(0.99996, "percent") == "99.996%"
    assert "57.3%" in Translator()("notice.decided_accuracy", share=1, accuracy=229 / 400)
    iris.save(tmp_path / "a.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx")["Data"]
    row = next(row for row in sheet.rows if row[0].value == "Sepal.Length")
    assert (row[1].number_format, round(row[7].value, 6), round(row[8].value, 6)) == (
        "0.000",
        5.843333,
        0.828066,
    )


def test_tables_have_two_level_headers_and_totals(iris):
    table = captioned(read(iris), "Confusion matrix (Cross-validated)")
    assert table.groups(range(6))[1] == ("Predicted class", [1, 2, 3])
    assert [cell.text for cell in table.rows[-1]] == ["Total", "50", "49", "51", "150", "98.0%"]
    assert captioned(read(iris), "Group statistics").spans[-2:] == ["Total", "Total"]


def test_no_panel_holds_one_column_or_parts_a_heading():
    for count in range(2, 30):
        table = TableBlock("", ["h"] * (count + 1), [[Cell("")] * (count + 1)])
        panels = table.panels([10] * (count + 1), 60)
        assert [at for panel in panels for at in panel[1:]] == list(range(1, count + 1))
        assert all(3 <= len(panel) <= 6 for panel in panels)
    table = TableBlock("", ["h"] * 11, [], spans=["", *"aabbccddee"])
    assert [len(panel) - 1 for panel in table.panels([10] * 11, 60)] == [4, 4, 2]


def test_a_cut_off_is_never_infinite():
    table = blob_table(gap=0.0, classes=2)
    table = table[["x0", "y"]].assign(x0=table["x0"] > 0)  # Both classes have either value.
    result = discrim.analyze(table, "y", priors="c0=0.99,c1=0.01")
    assert result.tables["roc"].filter(sample="training")["least_cost_cutoff"].is_infinite().all()
    assert "∞" not in result.text(full=True) and "to this class" in result.text(full=True)


def test_cut_lists_show_the_rows_that_matter_most():
    result = discrim.analyze(blob_table(200, gap=0.3, classes=2), "y")
    wrong = result.tables["misclassified"]
    doubt = np.where(wrong["actual"] == "c0", wrong["posterior_c0"], wrong["posterior_c1"])
    table = captioned(read(result), "Misclassified samples (20 of")
    assert [row[0].value for row in table.rows] == wrong["row"].gather(
        np.argsort(doubt)[:20]
    ).to_list()


def test_a_chinese_reader_sees_chinese(tmp_path):
    table = blob_table().rename(columns={"x0": "rest"})
    result = discrim.analyze(table, "y", versus_rest="c1", steps=True, lang="zh")
    document = build(result._outcome, Translator("zh"))
    assert captioned(document, "混淆矩阵").header[1:3] == ["c1", "其余"]
    assert captioned(document, "组统计").rows[0][0].text == "rest"
    result = discrim.analyze(blob_table(), "y", versus_rest="c1", steps=True, lang="zh")
    result.save(tmp_path / "a.xlsx")
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    words = " ".join(str(value) for sheet in book for row in sheet.values for value in row)
    assert not re.search(r"(?<!-)\brest\b|predicted|posterior|train|typicality", words)
    assert "后验概率（其余）" in words and "rest" in result.predictions["predicted"]
    for figure in result.figures().values():
        assert "rest" not in [text.get_text() for text in figure.findobj(Text)]


def test_classes_that_are_numbers_are_listed_in_their_order():
    data = {"x": [1, 2, 4, 7, 8, 9.5, 3, 9], "y": [10, 10, 10, 2, 2, 2, None, None]}
    table = captioned(read(discrim.analyze(data, "y")), "Results for the samples to classify")
    assert "assigns 1 to “2”, 1 to “10”" in table.finding


def test_shortened_labels_stay_distinct():
    labels = [
        f"Adenocarcinoma of the {site} lobe, confirmed on biopsy" for site in ("left", "right")
    ]
    left, right = shortened(labels)
    assert "left" in left and "right" in right and len(right) <= 22
    awkward = [
        "x" * 30 + a + "y" * 30 + b + "z" * 30 + c + "w" * 30 for a, b, c in ("aaa", "aba", "bab")
    ]
    assert len(set(shortened([*awkward, "x" * 40, "x" * 41]))) == 5


def test_the_territorial_map_names_centroids_and_draws_unlabelled_rows():
    table = blob_table()
    table.loc[[0, 50], "y"] = None
    result = discrim.analyze(table, "y")
    assert captioned(read(result, "zh"), "区域图").label == "图 1"
    axes = result.figures()["scores"].axes[0]
    names = {each.get_text(): each.xy for each in axes.texts}
    assert np.allclose(
        names["c1"], result.tables["centroids"].filter(**{"class": "c1"})["centroid"]
    )
    (crosses,) = (line for line in axes.lines if line.get_marker() == "x")
    assert np.allclose(
        crosses.get_xydata(), result.tables["unlabelled"].select("score_1", "score_2")
    )


def test_drawn_roc_curves_have_the_legends_areas():
    figure = discrim.analyze(blob_table(15, gap=0.7), "y").figures()["roc"]
    curves = [line.get_xydata().T for line in figure.axes[0].lines if len(line.get_xdata()) > 2]
    areas = [f"c{at}  {np.trapezoid(y, x):.3f}" for at, (x, y) in enumerate(curves)]
    assert areas == [each.get_text() for each in figure.legends[0].texts]


def test_spectra_get_curves_and_other_wide_tables_a_ranking():
    result = discrim.analyze(spectra([f"{1000 + 2 * at}" for at in range(120)]), "y", method="pls")
    document, figures = read(result), result.figures()
    assert re.search(
        r"VIP peaks near 11(3[68]|4[024])", captioned(document, "Importance along").finding
    )
    curve = figures["curves"].axes[0].lines[2]
    means = result.tables["group_statistics"].filter(**{"class": "c2"})["mean"]
    assert np.allclose(curve.get_ydata(), means) and curve.get_xdata()[-1] == 1238
    assert (
        max(len(each.rows) for each in blocks([*document.sections, *document.appendix], TableBlock))
        <= 21
    )
    assert all(abs(int(row[0].text) - 1140) < 14 for row in captioned(document, "Group stat").rows)
    result = discrim.analyze(spectra([f"V{at}" for at in range(120)]), "y")
    figures = result.figures()
    assert "curves" not in figures
    strongest = result.tables["univariate"].sort("F")["variable"][-1]
    assert figures["importance"].axes[0].get_yticklabels()[0].get_text() == strongest
    assert "fitted without it" in captioned(read(result), "Canonical scores in validation").guide


@pytest.mark.parametrize(
    ("pattern", "numbers", "found"),
    [
        ("{}", range(4000, 3000, -8), True),
        ("X{}", range(400, 500), True),
        ("{:.1f} nm", np.linspace(400, 700, 90), True),
        ("V{}", range(1, 90), False),
        ("gene_{}", np.arange(10, 90) ** 3, False),
        ("{}", np.random.default_rng(0).permutation(90), False),
    ],
)
def test_which_names_are_a_spectrum(pattern, numbers, found):
    assert (spectrum_of(["age", *map(pattern.format, numbers)]) is not None) == found
