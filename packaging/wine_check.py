"""Unpacks the download and uses it under Wine. Run it as `python run.py wine-check`.

Wine is not Windows. It finds faults of paths, encodings, locks and missing files, but says nothing
of SmartScreen or antivirus programs, and its times are only a guide.
"""

import argparse
import csv
import io
import json
import shutil
import subprocess
import tempfile
import time
import urllib.parse
import urllib.request
import zipfile
from pathlib import Path
from typing import Any

import xlsxwriter
from build_zip import ZIP
from wine import Wine, new_wine

_START = "Start 启动.cmd"
_PATIENCE_SECONDS = 180
_POLL_SECONDS = 0.05
_CLASSES = ("琴酒", "雪莉", "贝尔摩德")
# What another Python on the same computer may have set. Each would break one that heeded it.
_OTHER_PYTHON = {
    "PYTHONHOME": r"C:\nowhere",
    "PYTHONIOENCODING": "no-such-encoding",
    "MPLBACKEND": "no-such-backend",
}
# The page is on this computer, so a proxy that the environment names must not be asked for it.
_HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def main() -> None:
    """Run the checks in turn. The first to fail ends the run, with what was seen."""
    parser = argparse.ArgumentParser("python run.py wine-check", description=__doc__)
    parser.add_argument("zip", nargs="?", type=Path, default=ZIP, help="Default: the one in dist/.")
    download = parser.parse_args().zip
    if not download.exists():
        raise SystemExit(f"{download} does not exist. Build it with: python run.py package")

    with tempfile.TemporaryDirectory() as home, new_wine(Path(home)) as wine:
        folder = _unpack(download, wine.drive_c / "桌面" / "论文 & 数据 (1) [新]")
        wine.fill_gaps(folder / "program")
        contents = _contents(folder)
        workbook = _write_workbook(
            folder / "examples" / "wine_zh.csv", wine.drive_c / "葡萄酒.xlsx"
        )

        _check_page(wine, folder, workbook, "First start")
        _check_second_click(wine, folder)
        _check_command_line(wine, folder)
        _expect("Nothing is written in the folder", _contents(folder) == contents)

        left_behind = list(wine.drive_c.glob("users/**/discrim-page-*/*.xlsx"))
        wine.end_all_programs()
        wine.boot()
        folder = folder.rename(wine.drive_c / "移动 以后")
        _check_page(wine, folder, workbook, "After a kill and a move")
        is_cleared = bool(left_behind) and not any(path.exists() for path in left_behind)
        _expect("The killed page's uploads are removed", is_cleared)

        _check_failures(wine, folder)
    print("All checks passed, under Wine and not on Windows itself.")


def _check_page(wine: Wine, folder: Path, workbook: Path, occasion: str) -> None:
    """Double-click, and do as the page's scripts do: from the workbook to a Word report.

    The page is left running.
    """
    n_links = len(wine.opened_links())
    clicked = time.monotonic()
    window = wine.start(folder, "cmd", "/c", _START, **_OTHER_PYTHON)
    link = _next_link(wine, n_links, window)
    page = _fetch(link).decode()
    _expect(f"{occasion}: the page opens, {_since(clicked)}", 'lang="en"' in page, page)

    api = urllib.parse.urljoin(link, "/api")
    upload = _ask(f"{api}/files?name={urllib.parse.quote(workbook.name)}", workbook.read_bytes())
    order = {"kind": "analyze", "options": {"target": "种类"}, "files": {"data": upload["key"]}}
    order_key = _ask(f"{api}/orders", json.dumps(order).encode())["order"]
    report = _product(api, order_key, "view").decode()
    _expect(f"The first report is shown, {_since(clicked)}", _CLASSES[0] in report, report)
    word_file = _product(api, order_key, "docx")
    _expect("The page gives a Word report", _is_chinese_report(word_file))


def _check_second_click(wine: Wine, folder: Path) -> None:
    links = wine.opened_links()
    clicked = time.monotonic()
    window = wine.start(folder, "cmd", "/c", _START)
    link = _next_link(wine, len(links), window)
    _expect(f"A second click opens the same page, {_since(clicked)}", link == links[-1], link)
    _expect("Its window closes", window.wait(_PATIENCE_SECONDS) == 0)


def _check_command_line(wine: Wine, folder: Path) -> None:
    """Use every compiled dependency, with Chinese names and with output to a pipe."""

    def discrim(line: str, status: int = 0) -> str:
        process = wine.start(folder, "cmd", "/c", "discrim.cmd", *line.split(), **_OTHER_PYTHON)
        output = _output(process)
        if process.returncode != status:
            raise SystemExit(f"FAILED  discrim {line}\n{output}")
        return output

    output = discrim(
        "analyze C:/葡萄酒.xlsx --target 种类 --lang zh --out C:/报告.docx --save C:/模型.json"
    )
    _expect("Chinese goes to a pipe as UTF-8", _CLASSES[0] in output, output)
    _expect("No Chinese font is missing", "findfont" not in output, output)
    word_file = (wine.drive_c / "报告.docx").read_bytes()
    _expect("The command line gives a Word report", _is_chinese_report(word_file))

    discrim("predict C:/模型.json examples/wine_zh_new.csv --predictions C:/结果.csv")
    with (wine.drive_c / "结果.csv").open(encoding="utf-8-sig", newline="") as stream:
        predicted = tuple(row["predicted"] for row in csv.DictReader(stream))
    _expect("The saved model classifies new samples", predicted == _CLASSES, predicted)

    discrim("export C:/模型.json --out C:/规则.onnx")
    _expect("It is exported as ONNX", (wine.drive_c / "规则.onnx").exists())
    discrim("export C:/模型.json --out C:/计算器.html")
    _expect("It is exported as a calculator", (wine.drive_c / "计算器.html").exists())
    output = discrim("compare examples/iris.csv --target Species --with logistic --balance smote")
    _expect("scikit-learn's methods are compared", "ogistic" in output, output)
    output = discrim("analyze C:/葡萄酒.xlsx --target 没有", status=2)
    _expect("A refusal is UTF-8 too, with status 2", "没有" in output, output)


def _check_failures(wine: Wine, folder: Path) -> None:
    """Start from a damaged folder, and as Explorer does from inside the zip: the launcher alone."""
    wine.end_all_programs()
    wine.boot()
    shutil.rmtree(folder / "program" / "packages" / "waitress")
    output = _output(wine.start(folder, "cmd", "/c", _START))
    is_explained = "could not start" in output and "Press any key" in output
    _expect("A window that cannot start stays open, with the reason", is_explained, output)

    shutil.copy(folder / _START, wine.drive_c)
    output = _output(wine.start(wine.drive_c, "cmd", "/c", _START))
    _expect("Inside the zip, it says to unpack", "Extract All" in output, output)


def _expect(claim: str, is_true: bool, seen: object = "") -> None:
    if not is_true:
        raise SystemExit(f"FAILED  {claim}\n{seen}")
    print(f"ok  {claim}", flush=True)


def _since(clicked: float) -> str:
    return f"{time.monotonic() - clicked:.1f} s after the click"


def _unpack(download: Path, destination: Path) -> Path:
    """Unpack the zip, and return the one folder that it holds."""
    with zipfile.ZipFile(download) as archive:
        archive.extractall(destination)
    (folder,) = destination.iterdir()
    return folder


def _contents(folder: Path) -> dict[Path, float]:
    """Return the time at which each file and folder within this one was last changed."""
    return {path: path.stat().st_mtime for path in folder.rglob("*")}


def _write_workbook(table: Path, destination: Path) -> Path:
    """Copy a CSV file to a workbook, and return the workbook's path."""
    rows = csv.reader(table.read_text(encoding="utf-8-sig").splitlines())
    with xlsxwriter.Workbook(destination, {"strings_to_numbers": True}) as workbook:
        sheet = workbook.add_worksheet("数据")
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)
    return destination


def _output(process: subprocess.Popen[bytes]) -> str:
    """Wait for a process to end, pressing Enter if it asks for a key, and return what it wrote."""
    output, _ = process.communicate(b"\r\n", timeout=_PATIENCE_SECONDS)
    return output.decode(errors="replace")


def _next_link(wine: Wine, n_earlier: int, window: subprocess.Popen[bytes]) -> str:
    """Wait until the browser is given a further link, and return that."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while len(wine.opened_links()) == n_earlier:
        if time.monotonic() > deadline:
            wine.end_all_programs()
            raise SystemExit(f"FAILED  The browser was not opened\n{_output(window)}")
        time.sleep(_POLL_SECONDS)
    return wine.opened_links()[n_earlier]


def _fetch(address: str, body: bytes | None = None) -> bytes:
    """Return the answer to a GET, or to a POST if there is a body."""
    request = urllib.request.Request(address, body, {"Content-Type": "application/json"})
    with _HTTP.open(request, timeout=_PATIENCE_SECONDS) as response:
        return bytes(response.read())


def _ask(address: str, body: bytes | None = None) -> Any:
    """Return the server's JSON answer, which must be no problem."""
    answer = json.loads(_fetch(address, body))
    if "problem" in answer:
        raise SystemExit(f"FAILED  {address}\n{answer}")
    return answer


def _product(api: str, order_key: str, product: str) -> bytes:
    """Ask for one of an order's products in Chinese, wait for it, and return its bytes."""
    address = f"{api}/orders/{order_key}/{product}?lang=zh"
    job = _ask(address, b"")
    while job["file"] is None:
        job = _ask(address)  # The server waits a little before it answers.
    return _fetch(f"{api}/files/{job['file']}")


def _is_chinese_report(word_file: bytes) -> bool:
    """Return whether a Word file names every class, and has a chart."""
    with zipfile.ZipFile(io.BytesIO(word_file)) as archive:
        text = archive.read("word/document.xml").decode()
        has_chart = any(name.endswith(".png") for name in archive.namelist())
    return has_chart and all(label in text for label in _CLASSES)


if __name__ == "__main__":
    main()
