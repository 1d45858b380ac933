"""One chain for each tab: file → choices → result → rule."""

import re

import pandas as pd
from browsing import (
    analyse,
    choose_method,
    choose_target,
    classify,
    download,
    drop,
    example,
    give,
    more,
    on,
    press,
    ran_with,
    role,
    shows,
)
from support import EXAMPLES, blob_table, read_json

IRIS = pd.read_csv(EXAMPLES / "iris.csv")


def test_the_rule_is_always_that_of_the_latest_analysis(visit):
    page = example(visit())
    analyse(page)
    page.click("#use")
    classify(page, 6.0, 2.9, 4.9, 1.6)
    shows(page, "#verdict", re.compile(r"Class: versicolor.*(59|60)\.\d%"))
    page.click("#step-data")
    more(page)
    page.select_option("#priors", "given")
    shows(page, "#outdated", "have changed")
    on(page, ".steps a[href]").to_have_count(2)
    page.go_back()  # The first model's screen is gone.
    on(page, "#step-data").to_have_attribute("aria-current", "step")
    for label, share in zip(IRIS["Species"].unique(), ("１／１０", "０。１", "80%"), strict=True):
        page.get_by_label(label, exact=True).fill(share)
    analyse(page)
    page.click("#step-use")
    shows(page, "#verdict", re.compile(r"Class: virginica.*84\.\d%"))


def test_every_step_and_the_title_name_one_file_and_model(visit, tmp_path):
    page = example(visit())
    analyse(page)
    model = download(page, "model", tmp_path).read_bytes()
    page.click("#use")
    on(page, "#sample").to_be_visible()
    give(page, "new.csv", IRIS.head(7), "#batch-file")
    shows(page, "#report", "A saved model classified 7 samples")
    assert page.title() == "new.csv · iris.csv · Linear (Bayes) · discrim"
    page.click("#step-result")
    shows(page, "#report", "98.0%")
    page.click("#step-start")
    give(page, "blobs.csv", blob_table(), "#model-file")
    shows(page, "#preview-title", "blobs.csv")
    for _ in range(4):
        page.go_back()
        shows(page, "#context", "blobs.csv")
        on(page, "#view-result").to_be_hidden()
    page.click("#step-start")
    give(page, "saved.txt", model)
    shows(page, "#model-about", "setosa")
    assert page.title() == "saved.txt · Linear (Bayes) · discrim"
    on(page, ".steps a[href]").to_have_text(["1 Data", "4 Use the rule"])


def test_each_method_keeps_its_own_options_and_offers_what_can_work(visit):
    page = example(visit(), "wine")
    more(page, "method")
    page.fill("#components", "1")
    page.click("#more summary")
    shows(page, "#more-set", "Number of functions or components: 1")
    choose_method(page, "fisher")
    on(page, "#more-set").to_be_empty()
    analyse(page, "98.9%")
    page.click("#change")
    more(page)
    on(page, "#threshold").to_be_hidden()
    choose_method(page, "distance")
    page.select_option("#covariance", "identity")
    choose_method(page, "density")
    on(page, "#covariance option").to_have_text(["Default", "Pooled", "Each class's own"])
    assert page.input_value("#covariance") == ""
    choose_method(page, "linear")
    assert page.input_value("#components") == "1"


def test_compare_takes_the_shared_options_and_leads_to_each_full_report(visit, tmp_path):
    page = example(visit(), "drought")
    more(page)
    on(page, ".field:not([data-field=candidates]) .aside:visible").to_have_count(0)
    choose_method(page, "fisher")
    shows(page, "[data-field=costs] .aside", "when methods are compared")
    page.get_by_label("1 → 2").fill("7/2")
    more(page, "stepwise", "decision")
    page.check("#stepwise")
    page.select_option("#balance", "undersample")
    page.select_option("#convention", "sas")
    page.select_option("#validate", "holdout")
    analyse(page, "The recommended method", "#compare")
    settings = str(read_json(download(page, "json", tmp_path)))
    assert all(part in settings for part in ("1:2=3.5", "stepwise", "undersample", "sas"))
    rows = page.locator("#report-comparison table").first.locator("tr")
    assert not rows.filter(has_text="Logistic").get_by_role("button").count()
    rows.filter(has_text="Regularized").get_by_role("button").click()
    shows(page, "#context", "Quadratic")
    ran_with(page, "--pooling")
    page.go_back()
    shows(page, "#report", "The recommended method")
    page.click("#change")
    on(page, "[value=fisher]").to_be_checked()
    choose_method(page, "quadratic")
    on(page, "#pooling").to_have_value("")


def test_the_language_outlasts_back_and_keeps_a_typed_sample(visit):
    page = example(visit())
    analyse(page)
    page.click("#use")
    classify(page, 5, "３．４", "3/2", 0.2)
    shows(page, "#verdict", "Class: setosa")
    page.click("#language")
    shows(page, "#verdict", "判为：setosa")
    assert page.input_value("#sample-2") == "3/2"
    page.go_back()
    shows(page, "#report .lead", "预计判别准确率")
    shows(page, "#report-predictions", "后验概率")
    assert not re.search("predicted|validated|train", page.inner_text("#report-predictions table"))


def test_a_verdict_explains_costs_and_warns_about_units(visit):
    page = example(visit())
    more(page)
    page.get_by_label("virginica → versicolor").fill("10")
    analyse(page)
    page.click("#use")
    classify(page, 6.0, 2.9, 4.9, 1.6)
    shows(page, "#verdict", "Class: virginica")
    shows(page, "#trust", "The chance that this is right is")
    shows(page, "#verdict .remark", "versicolor is the most probable class")
    classify(page, 60, 29, 49, 16)
    shows(page, "#verdict", "Check the units")


def test_pointing_at_a_point_of_the_score_plot_names_its_row(visit):
    page = example(visit(), "drought")
    analyse(page)
    point = page.locator(".plot i").last
    point.hover()
    assert "ow 15" in point.evaluate("each => getComputedStyle(each, '::after').content")


def test_a_double_click_counts_once(visit):
    page = example(visit())
    requests = []
    page.on("request", lambda request: requests.append(request))
    page.dblclick("#analyze")
    shows(page, "#report", "98.0%")
    with page.expect_download():
        page.dblclick("[data-product=json]")
    press(page, "← Change the settings")
    analyse(page, "98.0%")
    posted = [request.url for request in requests if request.method == "POST"]
    assert [sum(part in url for url in posted) for part in ("/orders?", "/json?")] == [1, 1]


def test_a_change_during_the_analysis_leaves_its_result_out_of_date(visit):
    def change_method(route):
        page.locator("[value=quadratic]").evaluate("radio => radio.click()")
        route.continue_()

    page = example(visit())
    page.route("**/orders?*", change_method, times=1)
    page.click("#analyze")
    shows(page, "#outdated", "have changed")
    on(page, ".steps a[href]").to_have_count(2)


def test_a_file_dropped_on_the_form_replaces_its_table(visit):
    page = example(visit())
    drop(page, "b.csv", IRIS[::2])
    shows(page, "#class-counts", "setosa n = 25")


def test_a_split_by_value_a_test_file_chosen_sections_and_an_export(visit, tmp_path):
    page = visit()
    give(page, "a.csv", IRIS[:120].assign(year=["old", "old", "new"] * 40))
    choose_target(page, "Species")
    role(page, "year").select_option("split")
    more(page, "validation", "run")
    on(page, "#cutoff").to_be_hidden()
    page.get_by_label("Value that marks a training sample").fill("old")
    page.select_option("#sections", ["data", "performance"])
    analyse(page)
    on(page, "#report h2").to_have_text(
        [re.compile(title) for title in ("Data", "Perf", "Predictions")]
    )
    assert "year=old" in download(page, "json", tmp_path).read_text(encoding="utf-8")
    assert "FROM" in download(page, "sql", tmp_path).read_text(encoding="utf-8")
    page.click("#change")
    role(page, "year").select_option("unused")
    give(page, "later.csv", IRIS[120:], "#test")
    shows(page, "#more-set", "Test file: later.csv")
    on(page, "#split").to_be_hidden()
    analyse(page)
    tested = pd.read_csv(download(page, "predictions_csv", tmp_path))["role"] == "test"
    assert tested.tolist() == [False] * 120 + [True] * 30


def test_automatic_choice_with_gaps_a_transform_and_a_category(visit):
    table = blob_table(60, 2).assign(site=[1, 2, 3] * 20)
    table.loc[::5, "x0"] = None
    page = visit()
    page.fill("#paste", "something else")
    press(page, "Clear")
    assert page.input_value("#paste") == ""
    give(page, "a.csv", table)
    page.select_option("#target", "y")
    role(page, "site").select_option("category")
    choose_method(page, "auto")
    page.select_option("#validate", "holdout")
    more(page, "steps")
    page.select_option("#missing", "median")
    page.select_option("#transform", "ranks")
    analyse(page)
    ran_with(page, "--method auto", "--categorical site", "--missing median", "--transform ranks")
    page.click("#use")
    on(page, "#sample-fields select option").to_have_text(["", "1", "2", "3"])
    assert not page.get_attribute("#sample-0", "placeholder")


def test_a_test_file_goes_with_cross_validation_and_with_candidates(visit):
    page = example(visit(), "iris")
    more(page)
    new_rows = IRIS[::5].copy()
    new_rows.iloc[:, 0] += 0.73
    new_rows.iloc[:, 1] -= 0.41
    give(page, "new.csv", new_rows, "#test")
    page.select_option("#validate", "kfold")
    analyse(page, "Within the training set")
    page.click("#change")
    more(page, "validation")
    page.fill("#candidates", "fisher；Few: --select 1")
    analyse(page, "The first candidate is Fisher", "#compare")
    shows(page, "#report", "McNemar")
