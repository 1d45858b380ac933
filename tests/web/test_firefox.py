"""The main flow in Firefox. Playwright drives only its own build of that, so this uses Selenium."""

import os
import shutil

import pandas as pd
import pytest
from browsing import PATIENCE
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait
from support import EXAMPLES


class Firefox:
    """The page in Firefox, with methods that wait for it."""

    def __init__(self, driver):
        self.driver = driver
        self.until = WebDriverWait(driver, PATIENCE / 1000, poll_frequency=0.05).until

    def find(self, selector):
        return self.until(lambda driver: driver.find_element(By.CSS_SELECTOR, selector))

    def shows(self, selector, text):
        script = "return document.querySelector(arguments[0])?.innerText ?? ''"
        self.until(lambda driver: text in driver.execute_script(script, selector), text)


@pytest.fixture
def page(port, tmp_path):
    """Yield the page. Without Firefox the test is skipped, unless DISCRIM_NEEDS_BROWSER is set."""
    browser = shutil.which("firefox-esr") or shutil.which("firefox")
    geckodriver = shutil.which("geckodriver")
    if not (browser and geckodriver):
        give_up = pytest.fail if os.environ.get("DISCRIM_NEEDS_BROWSER") else pytest.skip
        give_up("Firefox and geckodriver are not both on the PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = browser
    options.add_argument("-headless")
    options.set_preference("intl.accept_languages", "en")
    options.set_preference("browser.download.folderList", 2)  # The folder that is named next.
    options.set_preference("browser.download.dir", str(tmp_path))
    with webdriver.Firefox(options, webdriver.FirefoxService(geckodriver)) as driver:
        driver.set_window_size(1200, 1600)
        driver.get(f"http://127.0.0.1:{port}/")
        yield Firefox(driver)


def test_from_a_file_to_a_verdict(page, tmp_path):
    page.find("#file").send_keys(str(EXAMPLES / "iris.csv"))
    Select(page.find("#target")).select_by_value("Species")
    page.shows("#class-counts", "setosa n = 50")
    page.find("#more summary").click()
    page.find("[aria-label='setosa → virginica']").send_keys(Keys.HOME, "23")
    page.shows("#more-set", "setosa → virginica = 231")
    page.find("#analyze").click()
    page.shows("#report .lead", "98.0%")

    page.find("[data-product=predictions_csv]").click()
    page.until(lambda _: [path for path in tmp_path.glob("*.csv") if path.stat().st_size])
    assert len(pd.read_csv(next(tmp_path.glob("*.csv")))) == 150

    page.find("#use").click()
    for index, value in enumerate(("6.0", "2.9", "4.9", "1.6")):
        page.find(f"#sample-{index}").send_keys(value)
    page.find("#sample-3").send_keys(Keys.ENTER)
    page.shows("#verdict h3", "Class: versicolor")
    page.until(lambda _: page.find("#score-plot img").get_property("naturalWidth"))
    page.find("#language").click()
    page.shows("#verdict h3", "判为：versicolor")
    page.find("#batch-file").send_keys(str(EXAMPLES / "iris.csv"))
    page.shows("#context", "iris.csv · iris.csv")
    page.driver.back()
    page.shows("#verdict h3", "判为：versicolor")


def test_cells_are_pasted_into_a_grid(page):
    # A tab cannot be typed, so the text is put in the box for cells, and is cut from there.
    box = page.find("#paste")
    page.driver.execute_script(
        "arguments[0].value = arguments[1]", box, "\ta\tb\nF\t6\t5\nM\t8\t7\n"
    )
    box.send_keys(Keys.CONTROL, "a", "x")
    page.find("#type-means").click()
    page.find("#grid-mean td input").send_keys(Keys.CONTROL, "v")
    assert page.find("[aria-label='Means, M, b']").get_property("value") == "7"
