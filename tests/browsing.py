"""The real server, and what a test does on its page."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager

PATIENCE = 40_000  # Milliseconds.


@contextmanager
def running(scratch, stderr=None):
    """Yields the process, with its `port`."""
    with subprocess.Popen(
        [sys.executable, "-m", "discrim", "serve", "--no-browser", "--port", "0", "--lang", "en"],
        stdout=subprocess.PIPE,
        stderr=stderr,
        env=os.environ | {"TMPDIR": str(scratch)},
    ) as process:
        try:
            process.port = int(re.search(rb"127.0.0.1:(\d+)", process.stdout.readline())[1])
            yield process
        finally:
            process.terminate()


def on(page, selector):
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE)
    return expect(page.locator(selector))


def shows(page, selector, text):
    on(page, f"{selector} >> visible=true").to_contain_text(text)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def example(page, name="iris", more=False):
    page.click(f"[data-example={name}]")
    shows(page, "#class-counts", "n = ")
    if more:
        page.click("#more summary")
    return page


def give(page, name, content, box="#file"):
    """`content` is bytes, text or a frame."""
    content = content if isinstance(content, str | bytes) else content.to_csv(index=False)
    content = content.encode() if isinstance(content, str) else content
    page.set_input_files(box, {"name": name, "mimeType": "text/plain", "buffer": content})


def choose_target(page, name):
    page.select_option("#target", name)
    shows(page, "#class-counts", "n = ")


def analyse(page, text="", button="#analyze"):
    page.click(button)
    shows(page, "#report", text or re.compile(r"\w"))


def classify(page, *values):
    for at, value in enumerate(values):
        page.fill(f"#sample-{at}", str(value))
    page.keyboard.press("Enter")


def download(page, product, folder):
    with page.expect_download() as started:
        page.click(f"[data-product={product}]")
    started.value.save_as(folder / started.value.suggested_filename)
    return folder / started.value.suggested_filename
