"""The real server, and what a test does on its page."""

import json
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


def settle(page):
    """Wait until the page has no request under way."""
    page.wait_for_selector("main[aria-busy=false]", state="attached")


def unfold(page, *ids):
    """Open those of the folded parts with these ids that are closed."""
    for each in ids:
        if page.get_attribute(f"#{each}", "open") is None:
            page.click(f"#{each} > summary")


def more(page, *groups):
    """Open the card of further options, and these parts of it."""
    unfold(page, "more", *(f"more-{group}" for group in groups))


def example(page, name="iris"):
    page.click(f"[data-example={name}]")
    shows(page, "#class-counts", "n = ")
    return page


def choose_method(page, name):
    page.wait_for_selector("[data-field=method]")
    if not page.is_visible(f"[name=method][value={name}]"):
        unfold(page, "other-methods")
    page.check(f"[name=method][value={name}]")


def role(page, column):
    """Return the list that holds a column's role."""
    return page.get_by_label(f"Role of {column}", exact=True)


def has_role(page, column, name):
    on(page, f'[aria-label="Role of {column}"]').to_have_value(name)


def give(page, name, content, box="#file"):
    """`content` is bytes, text or a frame."""
    content = content if isinstance(content, str | bytes) else content.to_csv(index=False)
    content = content.encode() if isinstance(content, str) else content
    page.set_input_files(box, {"name": name, "mimeType": "text/plain", "buffer": content})


def drop(page, name, table):
    """Drop a frame on the page, as a CSV file."""
    script = """([name, text]) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([text], name));
      const event = new DragEvent("drop", { dataTransfer, bubbles: true });
      document.querySelector("main").dispatchEvent(event);
    }"""
    page.evaluate(script, [name, table.to_csv(index=False)])


def paste(page, selector, text):
    """Paste into the first such box by the keyboard, from a clipboard that has HTML too."""
    script = """text => navigator.clipboard.write([new ClipboardItem({
      "text/plain": new Blob([text], { type: "text/plain" }),
      "text/html": new Blob(["<table><tr><td>formatted</td></tr></table>"], { type: "text/html" }),
    })])"""
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.locator(selector).first.focus()
    page.evaluate(script, text)
    page.keyboard.press("ControlOrMeta+V")
    settle(page)


def paste_into_grid(page, grid, text):
    paste(page, f"#grid-{grid} td input", text)


@contextmanager
def cancelling(page, requests):
    """Hold up the block's first request that matches the pattern, and then cancel the work."""
    page.route(requests, lambda route: None, times=1)
    yield
    page.click("#cancel")
    settle(page)
    page.unroute(requests)


def choose_target(page, name):
    page.select_option("#target", name)
    shows(page, "#class-counts", "n = ")


def analyse(page, text="", button="#analyze"):
    page.click(button)
    shows(page, "#report", text or re.compile(r"\w"))


def ran_with(page, *parts):
    """Check that the command that repeats the result on the screen has each of these parts."""
    with page.expect_download() as started:
        page.click("[data-product=json]")
    report = json.loads(started.value.path().read_text(encoding="utf-8"))
    command = report["tables"]["settings"][0]["command"]
    for part in parts:
        assert part in command


def classify(page, *values):
    for at, value in enumerate(values):
        page.fill(f"#sample-{at}", str(value))
    page.keyboard.press("Enter")


def download(page, product, folder):
    with page.expect_download() as started:
        page.click(f"[data-product={product}]")
    started.value.save_as(folder / started.value.suggested_filename)
    return folder / started.value.suggested_filename
