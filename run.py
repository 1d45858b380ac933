"""Runs discrim from a clone, setting up its own environment in .venv on first use.

python run.py ARGUMENTS    the same as `discrim ARGUMENTS`
python run.py test         the tests; further arguments go to pytest
python run.py check        ruff, mypy and the import contract
python run.py benchmark    the benchmark; further arguments go to it
python run.py package      builds the Windows download in dist/
python run.py wine-check   unpacks that download, and tries it under Wine
"""

import hashlib
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
SCRIPTS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(SCRIPTS / "python")
TASKS = {
    "test": [[PYTHON, "-m", "pytest"]],
    "check": [
        [PYTHON, "-m", "ruff", "check"],
        [PYTHON, "-m", "ruff", "format", "--check"],
        [PYTHON, "-m", "mypy"],
        [str(SCRIPTS / "lint-imports")],
    ],
    "benchmark": [[PYTHON, "benchmarks/run.py"]],
    "package": [[PYTHON, "packaging/build_zip.py"]],
    "wine-check": [[PYTHON, "packaging/wine_check.py"]],
}
PACKAGING_TASKS = ("package", "wine-check")  # They need far less than the other tasks do.


def link_source():
    """Make the editable install's path relative, and so ASCII.

    It is written in UTF-8 but read by Python 3.11 in the locale's encoding, such as GBK.
    """
    for packages in ("lib/*/site-packages", "Lib/site-packages"):
        for link in ENVIRONMENT.glob(f"{packages}/*discrim.pth"):
            link.write_text(os.path.relpath(ROOT / "src", link.parent), encoding="ascii")


def install(extras):
    """Once, and again whenever the project's requirements change."""
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()[:16]
    stamp = ENVIRONMENT / f"installed-{digest}{extras}"
    if any(ENVIRONMENT.glob(f"installed-{digest}*dev*")) or stamp.exists():
        return
    print("Setting up discrim in .venv; this takes a minute or two, once.", file=sys.stderr)
    if not list(SCRIPTS.glob("pip*")):
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    command = [PYTHON, "-m", "pip", "install", "--quiet", "--editable", f".{extras}"]
    link_source()  # With an unreadable one left by an earlier install, pip could not start.
    failed = subprocess.call(command, cwd=ROOT, stdout=sys.stderr)
    link_source()
    if failed:
        sys.exit("The installation failed; see pip's message above.")
    stamp.touch()


def extras_for(arguments):
    """Return the extra requirements that these arguments need, as pip takes them."""
    command = arguments[0] if arguments else None
    if command in PACKAGING_TASKS:
        return "[package]"
    if command in TASKS:
        return "[dev]"
    if any(argument.lower().endswith(".onnx") for argument in arguments):
        return "[onnx]"
    return ""


def main():
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("discrim needs Python 3.11 or later.")
    arguments = sys.argv[1:]
    task = TASKS.get(arguments[0]) if arguments else None
    install(extras_for(arguments))
    if task:
        sys.exit(max(subprocess.call(command + arguments[1:], cwd=ROOT) for command in task))
    command = [PYTHON, "-m", "discrim", *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)
    # Windows has no true exec. Ctrl-C reaches discrim too, which needs time to clear up.
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.call(command))


if __name__ == "__main__":
    main()
