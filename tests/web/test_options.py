"""The options of step 2: none is lost or ignored in silence, and each error stands by its own."""

import pandas as pd
import pytest
from browsing import (
    analyse,
    choose_method,
    choose_target,
    example,
    give,
    more,
    on,
    press,
    ran_with,
    shows,
)
from support import EXAMPLES

IRIS = pd.read_csv(EXAMPLES / "iris.csv")


def test_four_methods_are_in_sight_and_a_chosen_other_is_named(visit):
    page = example(visit())
    names = ["Linear (Bayes)", "Fisher", "Distance", "Automatic choice"]
    on(page, ".methods b:visible").to_have_text(names)
    choose_method(page, "pls")
    page.click("#other-methods summary")
    shows(page, "#other-methods summary", "PLS-DA")


def test_typing_keeps_its_focus_and_caret_while_the_screen_is_drawn(visit):
    page = example(visit())
    more(page)
    page.get_by_label("setosa → virginica").focus()
    for key in ("End", "9", "Home", "2", "3"):
        page.keyboard.press(key)
    shows(page, "#more-set", "setosa → virginica = 2319")


def test_a_cutoff_stays_beside_a_cost_and_the_pair_is_refused(visit):
    page = example(visit(), "drought")
    more(page)
    page.fill("#cutoff", "0.3")
    page.get_by_label("1 → 2").fill("4")
    on(page, "#cutoff").to_have_value("0.3")
    shows(page, "[data-field=cutoff] .remark", "cannot be used together")
    page.click("#analyze")
    press(page, "Clear “Misclassification costs”")
    on(page, "[aria-label='1 → 2']").to_have_value("1")
    analyse(page)
    ran_with(page, "--cutoff 0.3")


def test_a_right_answer_has_no_cost_to_type(visit):
    page = example(visit())
    more(page)
    on(page, "#cost-grid input").to_have_count(6)
    on(page, "[aria-label='setosa → setosa']").to_have_count(0)


def test_an_option_that_loses_its_field_is_announced_and_comes_back(visit):
    page = example(visit())
    more(page, "decision")
    page.fill("#min_posterior", "0.8")
    choose_method(page, "distance")
    shows(page, "#set-aside", "Minimum posterior probability: 0.8")
    choose_method(page, "linear")
    on(page, "#min_posterior").to_have_value("0.8")


def too_many_neighbours(page):
    choose_method(page, "density")
    more(page, "method")
    page.select_option("#density", "neighbors")
    page.fill("#neighbors", "999")


def nothing_held_out(page):
    page.select_option("#validate", "holdout")
    page.fill("#train_share", "0.999")


def entering_more_easily_than_staying(page):
    more(page, "stepwise")
    page.check("#stepwise")
    page.fill("#p_enter", "0.5")
    page.fill("#p_remove", "0.1")


def one_class(page):
    more(page, "data")
    page.select_option("#classes", ["setosa"])


@pytest.mark.parametrize(
    ("mistake", "field"),
    [
        (too_many_neighbours, "neighbors"),
        (nothing_held_out, "train_share"),
        (entering_more_easily_than_staying, "p_enter"),
        (one_class, "classes"),
    ],
)
def test_a_refusal_stands_by_its_own_field_without_command_line_advice(visit, mistake, field):
    page = example(visit())
    mistake(page)
    page.click("#analyze")
    on(page, f"#{field}").to_be_focused()
    on(page, f"[data-field={field}] .problem").to_be_visible()
    on(page, ".problem").not_to_contain_text("--")


def test_youden_is_a_choice(visit):
    page = example(visit("zh-CN"), "drought")
    more(page)
    page.select_option("#cutoff-word", "youden")
    on(page, "#cutoff").to_be_hidden()
    analyse(page)
    ran_with(page, "--cutoff youden")


def test_grades_are_put_in_order_by_the_keyboard(visit):
    page = example(visit())
    more(page, "data")
    page.check("#order")
    page.get_by_label("Move setosa down").focus()
    for _ in range(2):
        page.keyboard.press("Enter")
    on(page, "#grades span").to_have_text(["versicolor", "virginica", "setosa"])
    analyse(page)
    ran_with(page, "--order versicolor,virginica,setosa")


def test_several_transforms_and_test_files(visit):
    page = visit()
    give(page, "a.csv", IRIS[::3])
    choose_target(page, "Species")
    more(page, "steps", "validation")
    page.select_option("#transform", "log")
    page.select_option("#transform-2", "ranks")
    for count, name in enumerate(("spring.csv", "wrong.csv", "autumn.csv"), start=1):
        give(page, name, IRIS[1 + count // 3 :: 3], "#test")
        on(page, "#test-files li").to_have_count(count)
    page.get_by_label("Remove wrong.csv").click()
    analyse(page, "autumn")
    ran_with(page, "--transform log --transform ranks")
    ran_with(page, "--test spring.csv --test autumn.csv")
