"""The page's routes without a browser: roles, remedies, comparisons, products and the verdict."""

import re
from contextlib import closing
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
from serving import Session
from support import EXAMPLES

from discrim.base.messages import LANGUAGES, catalog
from discrim.methods import METHODS
from discrim.request.options import OPTIONS
from discrim.web.app import create_app
from discrim.web.form import describe_form
from discrim.web.jobs import JobQueue
from discrim.web.wording import PageTranslator

SPECIES = {"Species": "class"}
Y = {"y": "class"}


@pytest.fixture
def page(tmp_path):
    with closing(JobQueue(tmp_path)) as queue:
        yield Session(create_app(queue).test_client())


@pytest.fixture
def chinese(page):
    return Session(page.client, "zh")


def two_classes(n_rows=60, seed=0):
    rng = np.random.default_rng(seed)
    codes = np.arange(n_rows) % 2
    table = pd.DataFrame(rng.normal(size=(n_rows, 3)) + codes[:, None], columns=list("abc"))
    return table.round(3).assign(y=np.array(["no", "yes"])[codes])


def with_cell(table, row, column, value):
    table = table.astype({column: object})
    table.loc[row, column] = value
    return table


def roles_of(shown):
    return {column["name"]: column["role"] for column in shown["columns"]}


def labels(remedies):
    return [remedy["label"] for remedy in remedies]


def download_name(response):
    return unquote(re.split("filename=|UTF-8''", response.headers["Content-Disposition"])[-1])


# The preview


def test_the_preview_gives_the_roles_that_the_analysis_then_takes(page):
    table = two_classes().assign(
        name=[f"s{row}" for row in range(60)], colour=["red", "blue", "green"] * 20, none=None, w=2
    )
    key = page.upload(table)
    roles = {**Y, "colour": "category", "c": "unused", "w": "weight"}
    shown = page.preview(key, roles)
    assert roles_of(shown) == {
        "a": "measurement",
        "b": "measurement",
        "name": "identifier",
        "none": "unused",
        **roles,
    }
    assert {column["name"] for column in shown["columns"] if column["given"]} == set(roles)
    taken = {row["column"]: row["role"] for row in page.tables(page.order(key, roles))["columns"]}
    as_shown = {"measurement": "predictor", "category": "predictor"}
    assert taken == {name: as_shown.get(role, role) for name, role in roles_of(shown).items()}
    menus = {column["name"]: column["roles"] for column in shown["columns"]}
    assert "category" in menus["colour"]
    assert "category" not in menus["a"] + menus["name"]


def test_a_fault_in_the_roles_leaves_the_table_in_sight(page):
    key = page.upload(two_classes())
    assert roles_of(page.preview(key))["a"] == "measurement"
    shown = page.preview(key, {**Y, "a": "class"})
    assert shown["cells"] and shown["problem"]["field"] == "target"
    shown = page.preview(key, {**Y, "gone": "unused"})
    assert shown["absent"] == ["gone"] and shown["problem"] is None


def test_a_split_column_takes_its_training_value(page):
    key = page.upload(two_classes().assign(site=["north"] * 40 + ["south"] * 20))
    order = page.order(key, {**Y, "site": "split"}, **{"split=": "north"})
    assert page.tables(order)["summary"][0]["held_out_rows"] == 20


def test_a_replaced_file_says_which_columns_came_and_went(page):
    before = roles_of(page.preview(page.upload(two_classes()), Y))
    renamed = page.upload(two_classes().rename(columns={"b": "B2"}))
    gone, added = page.preview(renamed, Y, previous=list(before.items()))["changes"]
    assert gone.endswith(": b.") and added.endswith(": B2.")


def test_each_reading_of_a_question_has_a_figure_and_settles_it(page):
    table = two_classes(80).sort_values("y").assign(depth=np.arange(80) * 2 + 10)
    key = page.upload(table)
    (question,) = page.preview(key, Y)["questions"]
    assert question["columns"] == ["depth"]
    assert page.problem(key, Y)["questions"] == [question]
    for reading, role in zip(question["readings"], ("identifier", "measurement"), strict=True):
        roles = Y | reading["roles"]
        shown = page.preview(key, roles, **reading["options"])
        assert not shown["questions"] and roles_of(shown)["depth"] == role
        accuracy = page.tables(page.order(key, roles))["summary"][0]["accuracy"]
        assert reading["accuracy"] == pytest.approx(accuracy)


def test_the_notice_about_codes_can_be_obeyed_either_way(page):
    key = page.upload(two_classes().assign(kind=np.random.default_rng(0).integers(1, 4, 60)))
    (notice,) = page.preview(key, Y)["notices"]
    assert [each["roles"] for each in notice["remedies"]] == [
        {"kind": "category"},
        {"kind": "measurement"},
    ]
    assert notice in page.make(page.order(key, Y))["advice"]
    for remedy in notice["remedies"]:
        assert not page.preview(key, Y | remedy["roles"])["notices"]


# Problems and remedies


def test_categories_are_offered_for_codes_and_not_for_measurements(page):
    table = two_classes().assign(kind=[1, 2, 3] * 20)
    key = page.upload(with_cell(with_cell(table, 4, "a", "oops"), 7, "kind", "other"))
    of_a, of_kind = page.preview(key, Y, missing_values="-99")["faults"]
    assert labels(of_a["remedies"]) == ["Treat 'oops' as missing", "Skip row 6", "Leave out a"]
    assert of_a["remedies"][0]["options"] == {"missing_values": "-99,oops"}
    assert of_a["field"] is None
    assert "Take kind as categories" in labels(of_kind["remedies"])
    assert len(page.preview(key, {**Y, "a": "unused"})["faults"]) == 1


def test_a_remedy_may_set_several_options_and_drops_those_that_it_displaces(page):
    sheet = {"variables": ["x"], "lines": [["mean", "A", "1"], ["mean", "B", "2"]]}
    order = page.post("orders", kind="analyze", sheet=sheet, options={"priors": "equal"})["order"]
    (remedy,) = page.make(order)["problem"]["remedies"]
    assert remedy["options"] == {"priors": None, "method": "distance", "covariance": "identity"}
    order = page.post("orders", kind="analyze", sheet=sheet, options=remedy["options"])["order"]
    assert page.make(order)["file"]


@pytest.mark.parametrize(
    ("roles", "options", "field"),
    [
        ({"name": "weight"}, {}, "weights"),
        ({"a": "weight"}, {}, "weights"),
        ({"only_no": "weight"}, {}, "weights"),
        ({}, {"stepwise": True, "p_enter": "0.2", "p_remove": "0.1"}, "p_enter"),
        ({}, {"classes": ["no"]}, "classes"),
        ({}, {"validate": "kfold", "folds": "1"}, "folds"),
        ({}, {"validate": "holdout", "train_share": "0.999"}, "train_share"),
        ({}, {"validate": "holdout", "train_share": "0.001"}, "train_share"),
        ({}, {"method": "density", "density": "neighbors", "neighbors": "999"}, "neighbors"),
        ({}, {"costs": {"no": {"no": "2"}}}, "costs"),
        ({}, {"costs": {"no": {"yes": "2"}}, "cutoff": "0.3"}, "cutoff"),
    ],
)
def test_an_error_names_its_own_field(page, roles, options, field):
    key = page.upload(two_classes().assign(name=["u", "v", "w"] * 20, only_no=[1, 0] * 30))
    assert page.problem(key, Y | roles, **options)["field"] == field


def test_a_cutoff_with_costs_offers_to_clear_either(page):
    options = {"costs": {"no": {"yes": "2"}}, "cutoff": "0.3"}
    problem = page.problem(page.upload(two_classes()), Y, **options)
    assert [each["options"] for each in problem["remedies"]] == [{"cutoff": None}, {"costs": None}]


def test_youden_is_a_choice_in_any_case(page):
    assert describe_form(PageTranslator("en", "page"))["options"]["cutoff"]["words"] == [
        ["youden", "Youden's index"]
    ]
    order = page.order(page.upload(two_classes()), Y, cutoff="YOUDEN")
    assert page.tables(order)["cutoff"][0]["youden"]


@pytest.mark.parametrize("lang", LANGUAGES)
def test_no_message_on_the_page_needs_a_terminal(lang):
    translator = PageTranslator(lang, "page")
    for_terminal = re.compile(
        r"--\w|discrim (analyze|predict|compare|export|serve)|pip |command line|命令行|examples/"
    )
    codes = [f"{name}.{key}" for name in ("error", "notice") for key in catalog(name)]
    codes += [f"page.{key}" for key in catalog("page") if key not in ("serving", "no_server")]
    for code in codes:
        template = translator.template(code)
        assert not for_terminal.search(template), code
        named = set(re.findall(r"\[\[(\w+)", template))
        assert named <= {*OPTIONS, "table", "keep"} - {"scheduler"}, code
    for option in describe_form(translator)["options"].values():
        assert not for_terminal.search(option["hint"] or "")


# Comparisons


def assert_reports_repeat_their_rows(page, order):
    figures = page.tables(order)["comparison"]
    reports = page.make(order)["reports"]
    for report in reports:
        summary = page.tables(page.post("orders", **report["request"])["order"])["summary"][0]
        assert summary["accuracy"] == pytest.approx(figures[report["row"]]["accuracy"])
    return reports


def test_the_starred_row_opens_the_recommended_rule(page):
    files = {"data": page.upload(two_classes()), "test": [page.upload(two_classes(40, seed=1))]}
    options = {"priors": {"no": "0.3", "yes": "0.7"}, "sections": ["comparison", "summary"]}
    order = page.post("orders", kind="compare", files=files, options=options, roles=Y)["order"]
    reports = assert_reports_repeat_their_rows(page, order)
    (starred,) = [report for report in reports if report["recommended"]]
    assert starred["request"]["options"]["method"] == "auto"
    view = page.download(order, "view").text
    assert f"{starred['name']} *" in view and "discrim analyze" not in view


def test_earlier_analyses_are_compared_and_each_leads_back_to_its_report(page):
    key = page.upload(two_classes().assign(colour=["red", "blue", "green"] * 20))
    orders = [
        page.order(key, Y, validate="kfold", folds="4"),
        page.order(key, {**Y, "a": "unused", "colour": "category"}, priors="equal"),
        page.order(key, Y, method="fisher", transform=["ranks", "snv"], pca="2"),
        page.order(key, Y, costs={"no": {"yes": "3"}}),
        page.order(key, Y, missing="median"),
    ]
    accuracy = page.tables(orders[0])["summary"][0]["accuracy"]
    entries = [{"order": order} for order in orders]
    assert "finished" in page.post("orders", kind="compare", analyses=entries)["error"]
    for order in orders:
        page.make(order, "model")
    assert "Missing values" in page.post("orders", kind="compare", analyses=entries)["error"]

    entries[3]["name"] = "Costly"
    order = page.post("orders", kind="compare", analyses=entries[:4])["order"]
    reports = assert_reports_repeat_their_rows(page, order)
    assert len({report["name"] for report in reports}) == 4 and reports[3]["name"] == "Costly"
    assert not re.search(r"--(method|pca)", page.download(order, "view").text)

    unnamed = page.post("orders", kind="compare", analyses=[entries[0], {"order": orders[3]}])
    assert "no → yes = 3" in page.download(unnamed["order"], "view").text
    assert page.tables(order)["summary"][0]["accuracy"] == accuracy


# Orders and products


def test_chinese_sets_no_spaces_around_the_label_of_a_control():
    text = PageTranslator("zh", "page")("notice.left_out_text.advice")
    assert "“分类变量”用途" in text
    assert " " not in text


def test_an_order_takes_several_test_files_and_an_order_of_grades(page):
    tests = [page.upload(two_classes(30, seed), f"site{seed}.csv") for seed in (1, 2)]
    files = {"data": page.upload(two_classes()), "test": tests}
    options = {"order": ["yes", "no"], "transform": ["ranks", "snv"], "shrinkage": "0.1"}
    order = page.post("orders", kind="analyze", files=files, options=options, roles=Y)["order"]
    report = page.download(order, "html").text
    assert "--test site1.csv --test site2.csv" in report
    assert "--order yes,no" in report and "--transform ranks --transform snv" in report
    assert "--test" not in page.download(order, "view").text


def test_only_what_can_be_made_is_offered(page):
    key = page.upload(two_classes())
    for kind, method in (("analyze", "linear"), ("analyze", "density"), ("compare", None)):
        order = page.order(key, Y, kind, method=method, validate="holdout", sections=["summary"])
        products = page.make(order)["products"]
        assert ("sql" in products) == ("calculator" in products) == (method == "linear")
        assert ("model" in products) == (kind == "analyze")
        assert all(page.make(order, product).get("file") for product in products)


def test_downloads_have_distinct_names_in_the_language_asked_for(page, chinese):
    key = chinese.upload(two_classes(), pasted=1)
    analysis = chinese.order(key, Y)
    comparison = chinese.order(key, Y, "compare", candidates="fisher")
    assert download_name(chinese.download(analysis, "json")) == "粘贴的数据-报告.json"
    assert download_name(page.download(analysis, "json")) == "pasted-report.json"
    assert download_name(page.download(comparison, "json")) == "pasted-comparison.json"
    assert 'lang="zh' in chinese.download(analysis, "calculator").text
    assert "粘贴" not in page.download(analysis, "json").text


def test_sql_takes_a_table_and_kept_columns_and_proposes_the_identifier(page):
    order = page.order(page.upload(two_classes().assign(name=[f"s{n}" for n in range(60)])), Y)
    assert page.make(order)["sql"]["keep"] == ["name"]
    assert '"name"' in page.download(order, "sql").text
    query = page.download(order, "sql", table="my_samples", keep=["y"]).text
    assert "my_samples" in query and '"y"' in query and '"name"' not in query

    model = page.make(order, "model")["file"]
    assert page.get(f"files/{model}/model").json["sql"]["keep"] == ["name"]
    opened = page.post("orders", kind="model", files={"model": model})["order"]
    assert "elsewhere" in page.download(opened, "sql", table="elsewhere").text


def test_a_carried_way_of_reading_can_be_cleared_for_new_samples(page):
    key = page.upload(two_classes())
    files = {"data": key, "model": page.make(page.order(key, Y), "model")["file"]}
    order = page.post("orders", kind="predict", files=files, options={"transpose": True})["order"]
    assert {"transpose": None} in [
        each["options"] for each in page.make(order)["problem"]["remedies"]
    ]


# One sample


def iris_model(page, **options):
    order = page.order(page.example("iris"), SPECIES, **options)
    return order, page.make(order, "model")["file"]


def test_the_verdict_has_the_chance_the_other_classes_and_a_warning(page):
    _, model = iris_model(page, coverage="0.99")
    between = page.post(f"files/{model}/classify", values=[6.1, 2.8, 4.9, 1.65])
    assert {between["predicted"], *between["plausible"]} == {"versicolor", "virginica"}
    assert 0.3 < between["confidence"] < 0.9 and between["warning"] is None
    assert between["plausible"][0] in between["others"]

    clear = page.post(f"files/{model}/classify", values=[5, 3.4, 1.5, 0.2])
    assert clear["plausible"] == [] and "100.0%" not in clear["trust"]
    far = page.post(f"files/{model}/classify", values=[50, 3.4, 1.5, 0.2])
    assert far["warning"] and far["confidence"] is None


def test_typed_commas_are_read_and_the_reading_is_said(page):
    _, model = iris_model(page)

    def verdict(first):
        return page.post(f"files/{model}/classify", values=[first, 2.8, 4.9, 1.65])

    for typed, meant in (("6,5", "6.5"), ("85,000", "85000")):
        assert verdict(typed)["rows"] == verdict(meant)["rows"]
        assert f"{typed} was read as {meant}." in verdict(typed)["remarks"]
    refusal = verdict("1,2,3")
    assert refusal["column"] and not refusal["remedies"]


def test_the_rest_is_named_in_chinese(chinese):
    _, model = iris_model(chinese, versus_rest="setosa", cutoff="0.3", positive="rest")
    verdict = chinese.post(f"files/{model}/classify", values=[6.1, 2.8, 4.9, 1.65])
    assert verdict["predicted"] == "其余"
    described = chinese.get(f"files/{model}/model").json
    assert "rest" not in str(verdict) + described["about"] + described["details"]


def test_an_empty_category_is_named_as_itself(page):
    key = page.upload(two_classes().assign(colour=["red", "blue", "green"] * 20))
    model = page.make(page.order(key, {**Y, "colour": "category"}), "model")["file"]
    verdict = page.post(f"files/{model}/classify", values=[0, 0, 0, ""])
    assert verdict["remarks"][0].endswith("missing: colour")


@pytest.mark.parametrize(
    "options",
    [
        {"classes": ["setosa", "virginica"]},
        {"pca": "3"},
        {"balance": "easy-ensemble"},
        *({"method": method, "validate": "holdout"} for method in METHODS),
    ],
    ids=str,
)
def test_the_sample_is_plotted_with_the_training_rows_or_without(page, options):
    order, model = iris_model(page, **options)
    values = [6.1, "", 4.9, 1.65]
    with_rows = page.post(f"files/{model}/plot", values=values, order=order)
    alone = page.post(f"files/{model}/plot", values=values)
    assert with_rows["svg"].startswith("<svg") and alone["svg"].startswith("<svg")
    assert "training samples" in with_rows["caption"]
    assert "training samples" not in alone["caption"]


def test_a_typed_rule_gives_a_verdict_and_a_plot(page):
    files = {"parameters": page.upload((EXAMPLES / "insects.csv").read_bytes())}
    order = page.post("orders", kind="analyze", files=files)["order"]
    assert "parameters" in page.make(order)["products"]
    model = page.make(order, "model")["file"]
    assert page.post(f"files/{model}/classify", values=[7.2, 5.6])["predicted"]
    assert page.post(f"files/{model}/plot", values=[7.2, 5.6], order=order)["svg"]
