import os
import shutil

import pytest
from browsing import PATIENCE, running


@pytest.fixture(scope="package")
def port(tmp_path_factory):
    with running(tmp_path_factory.mktemp("server")) as server:
        yield server.port


@pytest.fixture(scope="package")
def browser():
    path = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if path is None:
        (pytest.fail if os.environ.get("DISCRIM_NEEDS_BROWSER") else pytest.skip)(
            "Chromium is not on the PATH"
        )
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser, port):
    contexts, troubles = [], []

    def open_page(locale="en-GB", port=port, **options):
        contexts.append(context := browser.new_context(locale=locale, **options))
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.on("pageerror", troubles.append)
        page.on("dialog", troubles.append)
        page.on("response", lambda response: response.status < 500 or troubles.append(response.url))
        page.on(
            "request",
            lambda sent: (
                sent.url.startswith((f"http://127.0.0.1:{port}/", "data:", "blob:"))
                or troubles.append(sent.url)
            ),
        )
        page.goto(f"http://127.0.0.1:{port}/")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not troubles
