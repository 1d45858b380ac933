"""Runs the benchmark and prints its tables: python benchmarks/run.py [--write] [SECTION ...]

With --write, the sections that were run replace theirs in docs/performance.md or results.md.
"""

import argparse
import re
import sys
import warnings
from pathlib import Path

from accuracy import accuracy
from answers import answers
from column_reading import column_reading
from error_rates import error_rates
from estimators import confidence, cores, inputs, prediction, shapes
from first_call import first_call
from flexible import flexible
from grouping import grouping
from hardware import hardware
from interfaces import command_line, page
from large import large_files
from many_classes import many_classes
from measuring import Row
from typicality import typicality
from untidy import untidy
from validation import validation

SECTIONS = {
    each.__name__: each
    for each in (
        first_call,
        shapes,
        inputs,
        prediction,
        confidence,
        cores,
        hardware,
        validation,
        flexible,
        many_classes,
        untidy,
        column_reading,
        accuracy,
        answers,
        typicality,
        grouping,
        error_rates,
        command_line,
        page,
        large_files,
    )
}
ROOT = Path(__file__).parent.parent
DOCUMENTS = [ROOT / "docs" / "performance.md", ROOT / "benchmarks" / "results.md"]


def markdown(section):
    found = list(section())
    lines = [
        f"### {section.__doc__}",
        "",
        *(f"{each}\n" for each in found if isinstance(each, str)),
    ]
    lines += ["| Case | discrim | Peer | Ratio | Target | |", "| --- " * 6 + "|"]
    for row in (each for each in found if isinstance(each, Row)):
        verdict = "" if row.met is None else "met" if row.met else "**missed**"
        lines.append(
            f"| {row.case} | {row.ours} | {row.peer} | {row.ratio} | {row.target} | {verdict} |"
        )
    return "\n".join(lines)


def replace_section(name, text):
    """Put the text between the section's marks, in whichever document has them."""
    for document in DOCUMENTS:
        parts = re.split(f"<!-- /?{name} -->", document.read_text(encoding="utf-8"))
        if len(parts) > 1:
            before, _, after = parts
            section = f"<!-- {name} -->\n{text}\n<!-- /{name} -->"
            document.write_text(before + section + after, encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    sys.stdout.reconfigure(encoding="utf-8")
    for name in arguments.sections or SECTIONS:
        text = markdown(SECTIONS[name])
        print(text, end="\n\n", flush=True)
        if arguments.write:
            replace_section(name, text)


if __name__ == "__main__":
    main()
