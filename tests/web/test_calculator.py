"""The exported calculator, opened as a file in a browser and compared with `predict`."""

import csv
import io
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import DATA, EXAMPLES, blob_table
from test_contract import METHOD_CASES, STEP_CASES

import discrim
from discrim import DiscrimError
from discrim.api.model_files import estimator_of, model_of
from discrim.base.messages import LANGUAGES
from discrim.model.exports.calculator.verdict import answers_with_gaps

TOLERANCE = 1e-9
IRIS = pd.read_csv(EXAMPLES / "iris.csv")


def skewed_table(n_rows, n_columns=5, n_classes=3):
    """Overlapping classes with positive and skewed columns, so that every option has an effect."""
    table = blob_table(n_rows, n_columns, n_classes, gap=0.7)
    return np.exp(table.drop(columns="y") / 3).assign(y=table["y"])


def new_rows(table, count=120):
    """Rows from ordinary to far out, and the same rows with gaps and with a negative value."""
    rng = np.random.default_rng(1)
    rows = table.drop(columns="y").sample(count, replace=True, random_state=1)
    rows *= np.exp(rng.normal(size=rows.shape) * np.geomspace(0.01, 2, count)[:, None])
    with_gaps = rows.mask(rng.random(rows.shape) < 0.3)
    with_negative = rows[:10].copy()
    with_negative.iloc[:, 1] *= -1
    return pd.concat([rows, with_gaps, with_negative], ignore_index=True)


class Calculator:
    """A browser's page, and what a person does on it."""

    def __init__(self, page, folder):
        self.page = page
        self.path = folder / "rule.html"
        self.pasted_path = folder / "pasted.tsv"

    def open(self, model, **options):
        self.model = model
        discrim.export(model, self.path, **options)
        self.page.goto(self.path.as_uri())
        return self

    def text(self, selector):
        return self.page.inner_text(selector)

    def type(self, *values):
        """Return the verdict on one sample."""
        for index, value in enumerate(values):
            self.page.fill(f"#field-{index}", str(value))
        self.page.keyboard.press("Enter")
        return self.text("#verdict")

    def paste(self, text):
        """Return the results to copy, as a frame of text, or None if there are none."""
        copied = self.page.evaluate(
            """(text) => {
                document.getElementById("pasted").value = text;
                document.getElementById("table").requestSubmit();
                const isShown = !document.getElementById("results").hidden;
                return isShown ? document.getElementById("copyable").value : null;
            }""",
            text,
        )
        if copied is None:
            return None
        header, *rows = csv.reader(io.StringIO(copied), delimiter="\t")
        return pd.DataFrame(rows, columns=header)

    def predict(self, text):
        """Return what `predict` makes of the same text."""
        self.pasted_path.write_text(text, encoding="utf-8", newline="")
        return discrim.predict(self.model, self.pasted_path, delimiter="\t").predictions

    def check_rows(self, rows):
        """Assert that the results for a frame are `predict`'s, and return them."""
        rows = rows.assign(id=[f"s{number}" for number in range(len(rows))])
        results = self.paste(rows.to_csv(sep="\t", index=False))
        expected = discrim.predict(self.model, rows).predictions
        if not answers_with_gaps(model_of(self.model)):
            notes = expected["note"].fill_null("")
            lacks_values = notes.str.contains("missing: ").to_numpy()
            assert (results["predicted"][lacks_values] == "").all()
            assert results["note"][lacks_values].str.contains("needs a usable value").all()
            results = results[~lacks_values]
            expected = expected.filter(~lacks_values)
        assert_same(results, expected)
        return results


def assert_same(results, expected):
    assert len(results) == len(expected) > 0
    for name in results.columns[results.columns.get_loc("predicted") :]:
        if name.startswith(("posterior_", "distance_", "confidence")):
            numbers = results[name].replace("", "nan").astype(float)
            wanted = expected[name].to_numpy()
            np.testing.assert_allclose(numbers, wanted, rtol=TOLERANCE, atol=TOLERANCE)
            continue
        for text, wanted in zip(results[name], expected[name], strict=True):
            wanted = "" if wanted is None else str(wanted)
            if "not classified" not in wanted:  # The calculator says what it needs instead.
                # `predict` names a missing category's indicators, and the calculator its column.
                assert text == re.sub(r"(\w+)=[^,]+(, \1=[^,]+)*", r"\1", wanted)


@pytest.fixture(scope="module")
def watched_page(browser):
    """Yield one page, and the list of its errors, dialogs and requests for anything else."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"], offline=True)
    page = context.new_page()
    troubles = []
    page.on("pageerror", troubles.append)
    page.on("dialog", troubles.append)
    page.on("console", lambda message: troubles.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or troubles.append(request))
    yield page, troubles
    context.close()


@pytest.fixture
def calculator(watched_page, tmp_path):
    page, troubles = watched_page
    troubles.clear()
    yield Calculator(page, tmp_path)
    assert troubles == []


@pytest.fixture(scope="module")
def iris():
    return discrim.analyze(IRIS, "Species").model


# The arithmetic.


@pytest.mark.parametrize(("method", "options", "preprocessing"), METHOD_CASES + STEP_CASES)
def test_it_equals_predict_or_is_refused(method, options, preprocessing, calculator):
    table = skewed_table(66, n_classes=2 if "threshold" in options else 3)
    result = discrim.analyze(table, "y", method=method.name, folds=3, **options, **preprocessing)
    if not model_of(result.model).recipe.method.exportable:
        with pytest.raises(DiscrimError, match="cannot be exported"):
            calculator.open(result.model)
        return
    calculator.open(result.model).check_rows(new_rows(table))
    assert method.name != "linear" or answers_with_gaps(model_of(result.model))


@pytest.mark.parametrize("method", ["linear", "quadratic"])
@pytest.mark.parametrize("n_rows", [38, 200], ids=["normal-law", "held-out-law"])
@pytest.mark.parametrize(
    "options",
    [
        {"priors": {"c0": 0.9, "c1": 0.1}, "coverage": 0.8},
        {"priors": {"c0": 1, "c1": 0}},
        {"costs": {"c1": {"c0": 30}}, "min_posterior": 0.7},
        {"cutoff": 0.15, "positive": "c1"},
        {"cutoff": "youden", "calibrate": True},
        {"reject": 0.05, "calibrate": True, "min_posterior": 0.8},
        {"reject": 0.2, "transform": "log", "pca": 2},
        {"missing": "median", "transform": "ranks", "stepwise": True},
        {"balance": "easy-ensemble", "calibrate": True},
        {"validate": "none", "folds": None},
    ],
    ids=str,
)
def test_it_decides_as_predict_does(options, n_rows, method, calculator):
    table = skewed_table(n_rows, n_classes=2)
    model = discrim.analyze(
        table, "y", method=method, **{"validate": "kfold", "folds": 3, **options}
    ).model
    results = calculator.open(model).check_rows(new_rows(table))
    assert results["note"].str.contains("atypical").any()
    assert (results["note"] == "").any()


@pytest.mark.parametrize(
    "options",
    [
        {"shrinkage": 0.4},
        {"shrinkage": 1.0},
        {"pca": 3, "transform": ["msc", "savgol"]},
        {"method": "pls", "components": 2},
        {"stepwise": True},
        {"shrinkage": 0.01, "balance": "easy-ensemble", "calibrate": True},
    ],
    ids=str,
)
def test_wide_data_with_a_constant_column(options, calculator):
    table = skewed_table(36, 70).assign(x3=2.0)
    model = discrim.analyze(table, "y", folds=3, **options).model
    calculator.open(model).check_rows(new_rows(table, 40))


def test_an_ensemble_that_calibration_flattens_keeps_its_least_posteriors(calculator):
    table = skewed_table(66)
    model = model_of(discrim.analyze(table, "y", balance="easy-ensemble", calibrate=True).model)
    tempering = replace(model.calibration.tempering, power=0.002)
    model = replace(model, calibration=replace(model.calibration, tempering=tempering))
    calculator.open(estimator_of(model)).check_rows(new_rows(table) * 50)


def test_redundant_columns_far_from_zero(calculator):
    table = skewed_table(90, 4)
    rows = new_rows(table)
    table = table.assign(copy=table["x0"] + table["x1"], x2=table["x2"] + 1e5, flat=1.0)
    rows = rows.assign(copy=rows["x0"] + rows["x1"], x2=rows["x2"] + 1e5, flat=1.0)
    calculator.open(discrim.analyze(table, "y").model).check_rows(rows)


def test_a_plain_fit_on_an_array_with_numbers_for_classes(calculator):
    table = skewed_table(60)
    codes = table["y"].str[1].astype(int)
    model = discrim.LinearDiscriminant().fit(table.drop(columns="y").to_numpy(), codes)
    names = model_of(model).columns
    calculator.open(model).check_rows(new_rows(table).set_axis(names, axis=1))
    assert "Not recorded" in calculator.text("#about")
    assert f"Mean: {table['x0'].mean():.4g}" in calculator.text("#fields")


def test_typed_parameters(calculator):
    model = discrim.LinearDiscriminant.from_parameters(
        [[1.0, 1.0], [1.5, 1.2]], [[0.1, 0.03], [0.03, 0.2]]
    )
    rows = new_rows(skewed_table(60, 2)).set_axis(model_of(model).columns, axis=1)
    calculator.open(model).check_rows(rows)
    assert "given parameters" in calculator.text("#about")


@pytest.mark.parametrize(
    "path",
    sorted((DATA / "models").glob("*/*.model.json")),
    ids=lambda path: f"{path.parent.name}-{path.name}",
)
def test_released_model_files(path, calculator):
    model = discrim.load(path)
    if not model_of(model).recipe.method.exportable:
        return
    rows = pd.read_csv(path.parent / "rows.csv")[model_of(model).columns]
    numbers = rows.select_dtypes("number").columns
    farther = [rows.assign(**(rows[numbers] * factor)) for factor in (1, 1.5, 2.5, 6)]
    rows = pd.concat(farther, ignore_index=True)
    with_gaps = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.2)
    calculator.open(model).check_rows(pd.concat([rows, with_gaps], ignore_index=True))


# Reading cells.


@pytest.fixture(scope="module")
def mixed():
    """A model of two numbers and a category, with a mark and a code for a missing value."""
    table = blob_table(120, 2, 2)
    table[["x0", "x1"]] *= 1000
    table["kind"] = np.resize(["Red wine", "Straße", "1", "none"], len(table))
    table.loc[0, "x0"] = -99
    table = table.astype({"x1": object})
    table.loc[1, "x1"] = "n.d."
    predictors = ["x0", "x1", "kind"]
    return discrim.analyze(
        table, "y", predictors=predictors, categorical="kind", missing_values="-99,n.d."
    ).model


@pytest.mark.parametrize(
    "cells",
    [
        [" 12 ", "+3", "1e3", ".5", "5.", "-0", "1E-2", "007"],
        ["１２．５", "−3", "－４", "(5)", "5-", "$1.5", "¥ 20", "3 €", "<0.5", "≤ 8", "＜２"],
        ["1,234,567.5", "1 234.5", "1'234", "1,234", "2.5"],
        ["1.234.567,5", "1 234,5", "1.234", "2,5"],
        ["45%", "0", "１２％", "1.5 %"],
        ["NA", "", "n/a", "缺失", "—", "-99", "-99.0", "N.D.", "nan", "#N/A", "7"],
        ["1.234", "5"],
        ["1,234", "735"],
        ["1,234", "2,3"],
        ["5.063", "4.125", "2,3"],
        ["1.5", "2,5"],
        ["1,234", "1.234"],
        ["45%", "0.45"],
        *([text, "1"] for text in ("12 kg", "inf", "0x1F", "1..2", "1e", "1_0", ">5", "1/2")),
        *([text, "1"] for text in ("1e999", "1,2,3", "TRUE", "--5", "5%%", "1 2", "一")),
    ],
    ids="|".join,
)
def test_numbers_are_read_or_refused_as_by_predict(cells, mixed, calculator):
    calculator.open(mixed)
    for neighbour in ("8", "8.5", "8,5"):  # Another column's decimal mark may settle a doubt.
        text = "kind\tx1\tx0\n" + "".join(f"1\t{neighbour}\t{cell}\n" for cell in cells)
        results = calculator.paste(text)
        try:
            expected = calculator.predict(text)
        except DiscrimError:
            assert results is None or results["predicted"][0] == ""
            assert re.search(r"Row \d: .*x0", calculator.text("#summary"))
        else:
            assert_same(results, expected)


def test_categories_are_read_as_by_predict(mixed, calculator):
    known = [
        "Red wine",
        " red  WINE.",
        "Ｒｅｄ wine",
        "STRASSE",
        "1.0",
        "1.000",
        "１",
        "01",
        "None",
    ]
    gaps = ["", "NA", "?", "-99.0", "n.d."]
    text = "x0\tx1\tkind\n" + "".join(f"1\t2\t{cell}\n" for cell in known + gaps)
    assert_same(calculator.open(mixed).paste(text), calculator.predict(text))
    results = calculator.paste("x0\tx1\tkind\n1\t2\tred\n1\t2\t1\n")
    assert (results["predicted"] != "").tolist() == [False, True]
    assert "Row 2: “red” in kind is not a category" in calculator.text("#summary")


def test_the_codes_of_a_labelled_file(calculator, tmp_path):
    import pyreadstat

    table = blob_table(120, 2, 2).assign(sex=np.resize([1.0, 2.0, 2.0], 120))
    table.loc[0, ["sex", "x0"]] = [9, 77]
    pyreadstat.write_sav(
        table,
        tmp_path / "survey.sav",
        variable_value_labels={
            "sex": {1: "male", 2: "female", 9: "refused"},
            "x0": {77: "refused"},
        },
        missing_ranges={"sex": [9], "x0": [77]},
    )
    result = discrim.analyze(tmp_path / "survey.sav", "y", predictors=["x0", "x1", "sex"])
    assert model_of(result.model).inputs.missing.keys() == {"sex", "x0"}
    text = "x0\tx1\tsex\n1\t1\t1\n77\t1\t2.0\n1\t77\tFemale\n1\t1\t9\n1\t1\trefused\n"
    assert_same(calculator.open(result.model).paste(text), calculator.predict(text))


# Reading tables.

NAMES = list(IRIS.columns[:4])
HEADER = "\t".join(NAMES)


def test_a_spreadsheets_text_keeps_its_other_columns_and_its_blank_rows(iris, calculator):
    header = "\t".join(["编号", *(f" {name.upper()}" for name in reversed(NAMES)), "remark"])
    rows = [
        '007\t0.2\t1.4\t3.5\t5.1\t"two\nlines, ""a"""',
        "\t\t\t\t\t",
        '8\t2\t6\t3\t7\t"big" one',
    ]
    text = "\r\n".join(["A title", header, *rows, "", ""])
    results = calculator.open(iris).paste(text)
    assert results["编号"].tolist() == ["007", "", "8"]
    assert results["remark"].tolist() == ['two\nlines, "a"', "", '"big" one']
    assert results["predicted"].tolist() == ["setosa", "", "virginica"]
    assert "The header is in row 2" in calculator.text("#summary")


def test_stray_quotes_lose_no_row(iris, calculator):
    text = f"{HEADER}\tremark\n" + '5\t3\t1\t0.2\t"\n' * 3
    assert calculator.open(iris).paste(text)["remark"].tolist() == ['"'] * 3


@pytest.mark.parametrize(
    "text",
    [
        "5.1\t3.5\t1.4\t0.2",
        "5.1,3.5,1.4,0.2",
        "5.1，3.5，1.4，0.2",
        "5,1;3,5;1,4;0,2",
        ",".join(f'"{name}"' for name in NAMES) + "\n5.1,3.5,1.4,0.2",
    ],
)
def test_other_layouts(text, iris, calculator):
    expected = discrim.predict(iris, IRIS[NAMES][:1]).predictions
    assert_same(calculator.open(iris).paste(text), expected)
    assert ("no header row" in calculator.text("#summary")) == ("\n" not in text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "no samples to classify"),
        (HEADER, "no samples to classify"),
        ("a\tb\tc\td\n1\t2\t3\t4", "missing from the pasted rows"),
        ("1\t5.1\t3.5\t1.4\t0.2", "missing from the pasted rows"),
        ("\t".join(NAMES[1:]) + "\n1\t2\t3", f"pasted rows: {NAMES[0]}."),
        (f"{HEADER}\t{NAMES[0]}\n1\t2\t3\t4\t5", "More than one column"),
        (f"{HEADER}\n1\t5.1\t3.5\t1.4\t0.2", "Row 2: This row has more cells"),
        (f"{HEADER}\n1e200\t3.5\t1.4\t0.2", "too large"),
        (f"{HEADER}\nNA\t\t?\t-", "needs a usable value"),
    ],
)
def test_what_cannot_be_read_gets_a_message_and_no_class(text, message, iris, calculator):
    results = calculator.open(iris).paste(text)
    assert results is None or not results["predicted"].any()
    assert message in calculator.text("#summary")


# The page.


def test_one_typed_sample(iris, calculator):
    calculator.open(iris)
    about = calculator.text("#about")
    assert "150 training samples, 4 variables" in about
    assert "98.0% (95%" in about and "leave-one-out" in about
    assert "Training range: 4.3 to 7.9" in calculator.text("#fields")

    expected = discrim.predict(iris, IRIS[NAMES][70:71]).predictions.row(0, named=True)
    verdict = calculator.type("５。９", 3.2, 4.8, 1.8)
    assert f"Class: {expected['predicted']}" in verdict
    assert f"right is {expected['confidence']:.1%}" in verdict
    assert f"ruled out: {expected['plausible'].replace(';', ',')}." in verdict
    assert f"{expected['posterior_versicolor']:.1%}" in verdict
    assert "unlike every class" not in verdict and "outside" not in verdict

    verdict = calculator.type(59)
    assert "unlike every class" in verdict and f"training range: {NAMES[0]}." in verdict
    assert f"missing: {NAMES[0]}" in calculator.type("")
    assert "Class:" not in calculator.type("5 cm")
    assert calculator.page.get_by_label(NAMES[0]).get_attribute("aria-invalid") == "true"
    assert "two ways" in calculator.type("5,900", 3, 5, 2)
    calculator.page.fill("#field-0", "6")
    assert calculator.text("#verdict") == ""


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"costs": {"versicolor": {"virginica": 50}}}, "expected cost"),
        ({"cutoff": 0.01, "positive": "versicolor"}, "is 1.0% or more"),
    ],
)
def test_it_says_why_the_likeliest_class_was_passed_over(options, reason, calculator):
    calculator.open(discrim.analyze(IRIS[50:], "Species", **options).model)
    verdict = calculator.type(5.9, 3.2, 4.8, 1.8)
    assert "Class: versicolor" in verdict and reason in verdict


def test_names_and_labels_stay_text(calculator):
    names = ["</script><img src=x>", "__proto__", "constructor", "{column} $& <!--"]
    labels = ["=1+1", "<b>__proto__</b>; x", "1-2"]
    table = IRIS.set_axis([*names, "</title>{{ 1 }}"], axis=1)
    table[table.columns[-1]] = np.repeat(labels, 50)
    calculator.open(discrim.analyze(table, table.columns[-1]).model)
    page = calculator.page
    assert page.locator("#fields label").all_inner_texts() == names
    assert page.title().endswith("</title>{{ 1 }}")
    assert f"Class: {labels[1]}" in calculator.type(6, 2.8, 4.2, 1.3)
    assert f"“<i>” in {names[3]}" in calculator.type(6, 2.8, 4.2, "<i>")

    rows = table[names][::50].assign(id=["007", "@SUM(A1)", "-2"])
    results = calculator.paste(rows.to_csv(sep="\t", index=False))
    assert results["predicted"].tolist() == ["'=1+1", *labels[1:]]
    assert results["plausible"][1] == f'"{labels[1]}"'
    assert results["id"].tolist() == ["007", "'@SUM(A1)", "-2"]
    assert page.locator("img, b, i").count() == 0

    page.click("#copy")
    assert "Copied" in calculator.text("#copied")
    assert page.evaluate("navigator.clipboard.readText()") == page.input_value("#copyable")
    markup = page.evaluate(
        """async () => {
            const [item] = await navigator.clipboard.read({ unsanitized: ["text/html"] });
            return (await item.getType("text/html")).text();
        }"""
    )
    assert '@">007<' in markup and '@">1-2<' in markup and "<td>5.1<" in markup
    assert "<b>" not in markup and "<img" not in markup


@pytest.mark.parametrize("lang", LANGUAGES)
def test_the_command_writes_a_small_file_that_fits_a_phone(lang, iris, calculator, cli):
    discrim.save(iris, "iris.json")
    cli("export", "iris.json", "--out", "rule.html", "--lang", lang)
    assert calculator.path.stat().st_size < 80_000
    page = calculator.page
    page.goto(calculator.path.as_uri())
    page.set_viewport_size({"width": 320, "height": 640})
    assert ("判为：setosa" in calculator.type(5.1, 3.5, 1.4, 0.2)) == (lang == "zh")
    calculator.paste(IRIS.to_csv(sep="\t", index=False))
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    assert not page.is_visible("#needs-scripts")
    assert not re.search(r"undefined|null|NaN|[{}]", calculator.text("body"))


def test_the_listing_says_that_a_row_got_no_class(calculator):
    calculator.open(discrim.analyze(IRIS, "Species", reject=0.01).model, lang="en")
    calculator.type(51, 35, 14, 2)
    calculator.paste("51\t35\t14\t2")
    assert calculator.text("#verdict h3") in calculator.text("#listing")


def test_it_holds_no_training_row(calculator):
    table = skewed_table(36, 70)
    calculator.open(discrim.analyze(table, "y", folds=3, shrinkage=0.3).model)
    numbers = np.array(calculator.page.evaluate("ARRAYS.flatMap((array) => [...array])"))
    assert not np.isin(table.drop(columns="y"), numbers).any()
    fields = json.loads(calculator.page.text_content("#model"))["fields"]
    assert fields[0]["range"] == [table["x0"].min(), table["x0"].max()]


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("rule.html", {"keep": "id"}, "for SQL only"),
        ("rule.html", {"lang": "fr"}, "fr"),
        ("rule.sql", {"lang": "zh"}, "for a calculator only"),
    ],
)
def test_an_option_that_cannot_be_used_is_refused(name, options, cause, iris, tmp_path):
    with pytest.raises(DiscrimError, match=cause):
        discrim.export(iris, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())
