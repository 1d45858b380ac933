"""One server and one browser for all the tests of the page, and a way to open it."""

import os
import shutil

import pytest
from browsing import PATIENCE, running


@pytest.fixture(scope="package")
def port(tmp_path_factory):
    """Run `discrim serve`, and yield its port."""
    with running(tmp_path_factory.mktemp("server")) as server:
        yield server.port


@pytest.fixture(scope="package")
def browser():
    """Yield Chromium. Without it the tests are skipped, unless DISCRIM_NEEDS_BROWSER is set."""
    paths = [shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome")]
    path = next(filter(None, paths), None)
    if path is None:
        if os.environ.get("DISCRIM_NEEDS_BROWSER"):
            pytest.fail("Chromium is not on the PATH")
        pytest.skip("Chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser, port):
    """Yield a function that opens the page in a fresh browser context.

    The test fails if a page meets a script error, a dialog or a server error, or asks for anything
    from another address.
    """
    contexts = []
    troubles = []

    def open_page(locale="en-GB", port=port, **options):
        def check_request(request):
            if not request.url.startswith((f"http://127.0.0.1:{port}/", "data:", "blob:")):
                troubles.append(request.url)

        def check_response(response):
            if response.status >= 500:
                troubles.append(response.url)

        context = browser.new_context(locale=locale, **options)
        contexts.append(context)
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.on("pageerror", troubles.append)
        page.on("dialog", troubles.append)
        page.on("response", check_response)
        page.on("request", check_request)
        page.goto(f"http://127.0.0.1:{port}/")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not troubles
