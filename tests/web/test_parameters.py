"""Typed means and covariances, against Bayes' rule worked by scipy."""

import numpy as np
import pandas as pd
from browsing import analyse, classify, download, on, press, shows
from scipy.stats import multivariate_normal
from support import EXAMPLES, close

PASTE = """(input, text) => {
  const clipboardData = new DataTransfer();
  clipboardData.setData("text", text);
  input.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
}"""


def paste(page, grid, text):
    """Paste the text into the first cell of a grid."""
    page.locator(f"#grid-{grid} td input").first.evaluate(PASTE, text)


def test_grids_take_pasted_cells_and_mark_their_own_faults(visit, tmp_path):
    page = visit()
    press(page, "Type them")
    paste(page, "mean", "\tlength\twing\tmass\r\nfemale\t6\t5\t1\r\nmale\t8\t6\t１/２\r\n")
    on(page, "[data-size=variables]").to_have_value("3")
    paste(page, "common", "9\n2 4\n0 1")
    paste(page, "sample", "A\t7.2\t5.6\t1\nB\t6.3\t4.9\t-2")
    on(page, "[name=method]:visible").to_have_count(4)
    corner = page.get_by_label("Covariance: all classes, mass, mass")
    for text, complaint in (("", "Type a number"), ("x", "'x' in the marked cell is not a number")):
        corner.fill(text)
        page.click("#analyze")
        shows(page, "[data-field=parameters] .problem", complaint)
        assert corner.get_attribute("aria-invalid")
    corner.fill("-1")
    page.click("#analyze")
    shows(page, "[data-field=parameters] .problem", "marked matrix is not positive definite")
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
    page.set_input_files("#file", EXAMPLES / "insects.csv")
    page.check("[value=quadratic]")
    page.click("#more summary")
    page.select_option("#positive", "雄虫")
    page.fill("#cutoff", "1/5")
    analyse(page)
    options = ("--method", "quadratic", "--positive", "雄虫", "--cutoff", 0.2)
    cli("analyze", "--parameters", EXAMPLES / "insects.csv", *options, "--predictions", "a.csv")
    predictions = download(page, "predictions_csv", tmp_path)
    assert predictions.read_bytes() == (tmp_path / "a.csv").read_bytes()
    page.click("#use")
    classify(page, 4, 5)
    shows(page, "#verdict .remark", "posterior reaches 20.0%")
