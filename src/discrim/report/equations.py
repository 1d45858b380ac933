"""Linear and quadratic functions written out, with the digits that their classes need."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from discrim.analysis.results import Analysis
from discrim.analysis.tables.grid import Grid
from discrim.base.messages import printable
from discrim.core.arrays import Floats
from discrim.report.document import Paragraph
from discrim.report.writer import Writer, number_text

_BODY_TERMS, _MOST_TERMS, _MOST_VARIABLES = 250, 1500, 100
# How far rounding may move a function's value. Rows that were not tried get a wider margin.
_ERROR, _ERROR_IF_SAMPLED = 0.02, 0.0002
_FORMATS = [*(f".{at}f" for at in range(3, 9)), *(f".{at}e" for at in range(3, 17))]
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def symbol(letter: str, number: int) -> str:
    return letter + str(number).translate(_LOWERED)


def is_written(writer: Writer[Analysis], coefficients: Floats) -> bool:
    return coefficients.size <= _MOST_TERMS and len(writer.outcome.variables) <= _MOST_VARIABLES


def is_long(writer: Writer[Analysis], coefficients: Floats) -> bool:
    return coefficients.size > _BODY_TERMS or writer.wide


def _pairs(variables: int, terms: int) -> tuple[Any, Any]:
    """The factors of each product, if the function has more than linear terms and a constant."""
    return np.triu_indices(variables if terms > variables + 1 else 0)


def shortest_format(
    writer: Writer[Analysis], coefficients: Floats, cuts: Sequence[float] | None = None
) -> str:
    """The fewest decimals, alike for all terms, that give the training rows their classes.

    The functions are the rule's own, unless `cuts` has the thresholds on the first of them.
    """
    if not is_written(writer, coefficients):
        return "number"
    outcome, X = writer.outcome, writer.outcome.sample.X.astype(np.float64)
    first, second = _pairs(X.shape[1], len(coefficients))
    terms = np.hstack([X, X[:, first] * X[:, second], np.ones((len(X), 1))])
    finite = np.nan_to_num(coefficients, neginf=-1e100)

    def classes(values: Floats) -> Any:
        return outcome.model.rule.decide(values.T) if cuts is None else values[:, :1] > cuts

    exact, allowed = classes(terms @ finite), _ERROR_IF_SAMPLED if outcome.sampled else _ERROR
    for style in _FORMATS:
        rounded = np.vectorize(lambda value: float(number_text(value, style)))(finite)  # noqa: B023
        error = np.abs(terms @ (rounded - finite)).max(initial=0)
        if error <= allowed and (classes(terms @ rounded) == exact).all():
            break
    return style


def _coefficient(value: float, style: str, plain: bool) -> str:
    digits, _, power = (text := number_text(abs(value), style)).partition("e")
    if plain or not power:
        return text
    return f"{digits}×10{str(int(power)).translate(_RAISED)} " if int(power) else digits


def _enclosed(name: str, indicators: set[str]) -> str:
    """So that a name is not read as part of the formula."""
    if name in indicators:
        return f"[{name}]"
    outside = re.sub(r"\([^()]*\)$", "", name)  # As of ln(x + 1).
    return f"({name})" if re.search(r"^[\d.]|[\s=+−×*/-]", outside) else name


def equations(
    writer: Writer[Analysis],
    names: Sequence[str],
    grid: Grid,
    layer: str,
    cuts: Sequence[float] | None = None,
    meanings: Mapping[str, str] | None = None,
    brief: bool = False,
    style: str | None = None,
    lead: str = "",
) -> Iterator[Paragraph]:
    """A function for each of the grid's columns, and a key to `meanings` and the variables.

    `lead` is the catalog's sentence that introduces them.
    """
    values, variables, plain = grid.layers[layer], writer.outcome.variables, writer.plain
    if not is_written(writer, values):
        return
    style, encoding = style or shortest_format(writer, values, cuts), writer.outcome.model.encoding
    indicators = {each.name for each in encoding.features if each.level} if encoding else set()
    symbols = {
        symbol("X", at): f"[{name}]" if name in indicators else name
        for at, name in enumerate(variables, 1)
    }
    factors = [_enclosed(name, indicators) for name in variables] if plain else list(symbols)
    times = "×" * plain
    terms = factors + [
        f"{factors[a]}²" if a == b else factors[a] + times + factors[b]
        for a, b in zip(*_pairs(len(variables), len(values)), strict=True)
    ]
    brief, appendix = brief and values.size <= _BODY_TERMS, is_long(writer, values)
    if lead and not plain:
        yield Paragraph(writer.say(lead), appendix=appendix)
    for name, (*slopes, constant) in zip(names, values.T.tolist(), strict=True):
        text = "−" * (constant < 0) + _coefficient(constant, style, plain).rstrip()
        for term, value in zip(terms, slopes, strict=True):
            if value and not math.isnan(value):
                text += f" {'+−'[value < 0]} {_coefficient(value, style, plain)}{times}{term}"
        yield Paragraph(printable(f"{name} = {text}"), "equation", brief, appendix)
    entries = [
        writer.say("key_entry", symbol=name, meaning=meaning)
        for name, meaning in {**(meanings or {}), **symbols}.items()
    ]
    key = [
        writer.say("key", entries=writer.say("semicolon").join(entries))
        * (bool(entries) and not plain),
        writer.say("key_indicators") * any(name in indicators for name in variables),
    ]
    if any(key):
        yield Paragraph(writer.sentences(*key), "plain", brief, appendix)
