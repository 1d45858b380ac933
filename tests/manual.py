"""The manual's pages, and the commands and figures in them."""

import re
import shlex
from decimal import Decimal

from support import ROOT

READMES = [ROOT / "README.md", ROOT / "README.zh.md"]
GUIDES = sorted((ROOT / "docs" / "guides").glob("*.md"))

# A number with decimals. Whole numbers, such as counts, would be found in any output.
FIGURE = re.compile(r"(?<![\w.])(?:[-<]|− ?)?\d+\.\d+%?", re.ASCII)
INTERVAL = re.compile(rf"{FIGURE.pattern}(?: to |～){FIGURE.pattern}", re.ASCII)


def language_of(page):
    return "zh" if page.name.endswith(".zh.md") else "en"


def blocks(text, language):
    """Return the text of each fenced block in this language."""
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def commands(text):
    """Return the arguments of each of discrim's commands in the shell blocks."""
    lines = "".join(blocks(text, "sh")).replace("python run.py", "discrim").splitlines()
    words = [shlex.split(line) for line in lines if line.strip().startswith("discrim")]
    tasks_of_run_py = ("test", "check", "benchmark", "package", "wine-check")
    return [each[1:] for each in words if each[1] not in tasks_of_run_py]


def prose(text):
    """Return the text without its code."""
    return re.sub(r"```.*?```|`.*?`", "", text, flags=re.DOTALL)


def quoted_figures(text):
    """Return the figures in the prose, in runs that a line of output must have in that order.

    A row of a table is one run, and so is an interval. Any other figure stands alone.
    """
    runs = []
    for line in prose(text).splitlines():
        if line.startswith("|"):
            runs.append(FIGURE.findall(line))
            continue
        runs += [FIGURE.findall(interval) for interval in INTERVAL.findall(line)]
        runs += [[figure] for figure in FIGURE.findall(line)]
    return [run for run in runs if run]


def rounds_to(printed, quoted):
    """Return whether the quoted figure is the printed one, perhaps with fewer decimals."""
    if printed.endswith("%") != quoted.endswith("%"):
        return False
    if printed.startswith("<") != quoted.startswith("<"):
        return False
    exact = _value(printed)
    rounded = _value(quoted)
    if exact.as_tuple().exponent > rounded.as_tuple().exponent:
        return False
    return exact.quantize(rounded, "ROUND_HALF_UP") == rounded


def _value(figure):
    return Decimal(figure.strip("<%").replace("−", "-").replace(" ", ""))


def has_run(line, run):
    """Return whether the line has these figures in this order, perhaps among others."""
    remaining = iter(FIGURE.findall(line))
    return all(any(rounds_to(printed, quoted) for printed in remaining) for quoted in run)


def figures_not_in(output, text):
    """Return the runs of figures that the text quotes and the output lacks."""
    lines = output.splitlines()
    return [run for run in quoted_figures(text) if not any(has_run(line, run) for line in lines)]
