"""Typed means and covariances, against Bayes' rule worked by scipy."""

import numpy as np
import pandas as pd
from browsing import (
    analyse,
    choose_method,
    classify,
    download,
    example,
    more,
    on,
    paste_into_grid,
    press,
    shows,
)
from scipy.stats import multivariate_normal
from support import EXAMPLES, close


def test_grids_take_pasted_cells_and_mark_their_own_faults(visit, tmp_path):
    page = visit()
    press(page, "Type them")
    paste_into_grid(
        page, "mean", "\tlength\twing\tmass\r\nfemale\t6\t5\t1\r\nmale\t8\t6\t１/２\r\n"
    )
    on(page, "[data-size=variables]").to_have_value("3")
    paste_into_grid(page, "common", "9\n2 4\n0 1")
    paste_into_grid(page, "sample", "A\t7.2\t5.6\t1\nB\t6.3\t4.9\t-2")
    on(page, "[name=method]:visible").to_have_count(4)
    corner = page.get_by_label("Covariance: all classes, mass, mass")
    for text, complaint in (("", "Type a number"), ("x", "'x' in the marked cell is not a number")):
        corner.fill(text)
        page.click("#analyze")
        shows(page, "[data-field=parameters] .problem", complaint)
        assert corner.get_attribute("aria-invalid")
    corner.fill("-1")
    page.click("#analyze")
    shows(page, "[data-field=parameters] .problem", "marked matrix cannot be a covariance")
    corner.fill("2")
    page.reload()
    analyse(page, "female")
    covariance = [[9, 2, 0], [2, 4, 1], [0, 1, 2]]
    samples = [[7.2, 5.6, 1], [6.3, 4.9, -2]]
    means = ([6, 5, 1], [8, 6, 0.5])
    densities = np.array([multivariate_normal(mean, covariance).pdf(samples) for mean in means])
    predictions = pd.read_csv(download(page, "predictions_csv", tmp_path))
    close(predictions["posterior_male"], densities[1] / densities.sum(axis=0))
    sheet = download(page, "parameters", tmp_path)
    page.click("#step-start")
    page.set_input_files("#file", sheet)
    on(page, "[aria-label='Means, male, mass']").to_have_value("0.5")


def test_a_sheet_opens_in_the_grids_and_gives_the_command_lines_classes(visit, cli, tmp_path):
    page = visit()
    page.set_input_files("#file", EXAMPLES / "insects_en.csv")
    choose_method(page, "quadratic")
    more(page)
    page.select_option("#positive", label="male")
    page.fill("#cutoff", "1/5")
    analyse(page)
    options = ("--method", "quadratic", "--positive", "male", "--cutoff", 0.2)
    cli("analyze", "--parameters", EXAMPLES / "insects_en.csv", *options, "--predictions", "a.csv")
    predictions = download(page, "predictions_csv", tmp_path)
    assert predictions.read_bytes() == (tmp_path / "a.csv").read_bytes()
    page.click("#use")
    classify(page, 4, 5)
    shows(page, "#verdict .remark", "posterior probability reaches 20.0%")


def typed_means(visit):
    """Return a page with the means and covariance of two classes, and a sample between them."""
    page = visit()
    press(page, "Type them")
    paste_into_grid(page, "mean", "\tlength\twing\r\nG1\t6\t5\r\nG2\t8\t6\r\n")
    paste_into_grid(page, "common", "9\t2\r\n2\t4\r\n")
    paste_into_grid(page, "sample", "7.2\t5.6\r\n")
    return page


def holds(page, grid, values):
    """Check the numbers of a grid, row by row."""
    boxes = page.locator(f"#grid-{grid} td input")
    assert boxes.evaluate_all("boxes => boxes.map(box => box.value)") == values


def test_priors_costs_and_the_positive_class_follow_a_class_that_is_renamed(visit, tmp_path):
    page = typed_means(visit)
    more(page)
    page.select_option("#priors", "given")
    page.get_by_label("G1", exact=True).fill("0.7")
    page.get_by_label("G2", exact=True).fill("0.3")
    page.get_by_label("G1 → G2").fill("2")
    page.select_option("#positive", label="G2")
    names = page.locator("#grid-mean th[scope=row] input")
    # On the way, both classes are called G2.
    names.first.fill("G2")
    names.last.fill("male")
    names.first.fill("female")
    shows(page, "#more-set", "female = 0.7, male = 0.3")
    shows(page, "#more-set", "female → male = 2")
    shows(page, "#more-set", "Positive class: male")
    analyse(page)
    predictions = pd.read_csv(download(page, "predictions_csv", tmp_path))
    assert predictions["predicted"].tolist() == ["female"]


def test_pasted_headers_place_the_numbers(visit):
    page = typed_means(visit)
    paste_into_grid(page, "common", "\twing\tlength\r\nwing\t5\t1\r\nlength\t1\t10\r\n")
    holds(page, "common", ["10", "1", "1", "5"])
    shows(page, "[data-field=parameters] .remark", "matched by their names")
    paste_into_grid(page, "sample", "wing\tlength\r\n5.1\t7.9\r\n")
    holds(page, "sample", ["7.9", "5.1"])


def test_a_pasted_class_or_count_is_no_variable_and_a_decimal_comma_is_one_number(visit):
    page = visit()
    press(page, "Type them")
    paste_into_grid(page, "mean", "class\tn\ta\tb\r\n1\t20\t6\t5\r\n2\t30\t8\t7\r\n")
    on(page, "[data-size=variables]").to_have_value("2")
    holds(page, "mean", ["6", "5", "20", "8", "7", "30"])
    paste_into_grid(page, "sample", "6,5\r\n")
    holds(page, "sample", ["6,5", ""])


def test_the_grids_are_as_they_were_left_even_after_a_file(visit):
    page = typed_means(visit)
    for detour in (lambda: None, lambda: example(page).click("#step-start")):
        page.click("#step-start")
        detour()
        press(page, "Type them")
        holds(page, "common", ["9", "2", "2", "4"])


def test_a_size_can_be_typed_digit_by_digit(visit):
    page = typed_means(visit)
    page.locator("[data-size=classes]").clear()
    page.locator("[data-size=classes]").press_sequentially("12")
    on(page, "#grid-mean th[scope=row]").to_have_count(12)
    on(page, "[aria-label='Means, G2, wing']").to_have_value("6")
