"""Linear and quadratic functions written out as equations, with the digits that they need.

A matrix of coefficients has shape (n_terms, n_functions). Its rows are the variables; then, for
a quadratic function, their squares and products in the order of `np.triu_indices`; and last
the constant.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from discrim.analysis.results import Analysis
from discrim.base.messages import printable
from discrim.core.arrays import Floats, Ints, Mask
from discrim.report.document import Paragraph
from discrim.report.writer import Writer, number_text

# Judgements of what a reader can use. With more coefficients than the first, the equations go in
# the appendix. Beyond either of the others, they are not written out at all.
_MOST_COEFFICIENTS_IN_BODY = 250
_MOST_COEFFICIENTS = 1500
_MOST_VARIABLES = 100

# How far rounding may move a function's value on any training row: a judgement, which trades
# short coefficients against exact scores. If only a sample of the rows is tried, the limit is
# tighter, to leave a margin for those that were not.
_MOST_ROUNDING_ERROR = 0.02
_MOST_ROUNDING_ERROR_IF_SAMPLED = 0.0002

# The formats to try, from the shortest: 3 to 8 decimals, and then powers of ten.
_FORMATS = [f".{decimals}f" for decimals in range(3, 9)]
_FORMATS += [f".{decimals}e" for decimals in range(3, 17)]

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def symbol(letter: str, number: int) -> str:
    """Return a letter with a subscript, such as X₁₂."""
    return letter + str(number).translate(_SUBSCRIPTS)


def is_long(writer: Writer[Analysis], coefficients: Floats) -> bool:
    """Return whether functions with these coefficients belong in the appendix."""
    return coefficients.size > _MOST_COEFFICIENTS_IN_BODY or writer.wide


def _is_written_out(writer: Writer[Analysis], coefficients: Floats) -> bool:
    n_features = len(writer.outcome.variables)
    return coefficients.size <= _MOST_COEFFICIENTS and n_features <= _MOST_VARIABLES


def _product_factors(n_features: int, n_terms: int) -> tuple[Ints, Ints]:
    """Return the two variables of each square or product; both are empty for a linear function."""
    is_quadratic = n_terms > n_features + 1
    first, second = np.triu_indices(n_features if is_quadratic else 0)
    return first, second


def shortest_format(
    writer: Writer[Analysis], coefficients: Floats, threshold: float | None = None
) -> str:
    """Return the shortest format, one for all terms, that keeps the training rows' classes.

    A reader who computes the functions from the printed coefficients then gets the rule's own
    answers. If no format is good enough, the longest is returned.

    Parameters
    ----------
    writer : Writer
    coefficients : ndarray of shape (n_terms, n_functions)
    threshold : float, optional
        If given, a row is classified by whether the first function is above it. Otherwise there
        is a function for each class, and the rule decides among them.
    """
    if not _is_written_out(writer, coefficients):
        return "number"
    outcome = writer.outcome
    X = outcome.sample.X.astype(np.float64)
    first, second = _product_factors(X.shape[1], len(coefficients))
    terms = np.hstack([X, X[:, first] * X[:, second], np.ones((len(X), 1))])
    # A class with a prior of 0 has a constant of −∞, whose rounding error would be undefined.
    finite = np.nan_to_num(coefficients, neginf=-1e100)

    def classify(candidate: Floats) -> Ints | Mask:
        scores: Floats = terms @ candidate
        if threshold is None:
            return outcome.model.rule.decide(scores.T)
        return scores[:, :1] > threshold

    exact_classes = classify(finite)
    most_error = _MOST_ROUNDING_ERROR_IF_SAMPLED if outcome.sampled else _MOST_ROUNDING_ERROR
    for style in _FORMATS:
        rounded = _as_printed(finite, style)
        error = np.abs(terms @ (rounded - finite)).max(initial=0)
        if error <= most_error and (classify(rounded) == exact_classes).all():
            return style
    return _FORMATS[-1]


def _as_printed(coefficients: Floats, style: str) -> Floats:
    """Return the coefficients as a reader would type them back from the page."""
    printed = [float(number_text(value, style)) for value in coefficients.ravel().tolist()]
    return np.reshape(printed, coefficients.shape)


def equations(
    writer: Writer[Analysis],
    names: Sequence[str],
    coefficients: Floats,
    style: str,
    *,
    lead: str,
    brief: bool,
    meanings: Mapping[str, str] | None = None,
) -> Iterator[Paragraph]:
    """Yield a leading sentence, an equation for each function, and a key to their symbols.

    Nothing is yielded if the functions are too long. The terminal gets no lead and no symbols,
    since it writes the variables' own names.

    Parameters
    ----------
    writer : Writer
    names : sequence of str of length n_functions
        The left-hand sides.
    coefficients : ndarray of shape (n_terms, n_functions)
    style : str
        The coefficients' format, from `shortest_format`.
    lead : str
        The sentence that introduces the equations.
    brief : bool
        Whether the terminal's short report shows them, provided that they are short.
    meanings : mapping, optional
        What each symbol of the left-hand sides stands for.
    """
    if not _is_written_out(writer, coefficients):
        return
    brief = brief and coefficients.size <= _MOST_COEFFICIENTS_IN_BODY
    appendix = is_long(writer, coefficients)
    if not writer.plain:
        yield Paragraph(lead, appendix=appendix)
    terms = _terms(writer, len(coefficients))
    for name, (*slopes, constant) in zip(names, coefficients.T.tolist(), strict=True):
        formula = _right_hand_side(constant, slopes, terms, style, writer.plain)
        yield Paragraph(printable(f"{name} = {formula}"), "equation", brief, appendix)
    if key := _key(writer, meanings or {}):
        yield Paragraph(key, brief=brief, appendix=appendix)


def _indicators(writer: Writer[Analysis]) -> set[str]:
    """Return the names of the dummy variables, such as "colour=red"."""
    encoding = writer.outcome.model.encoding
    if not encoding:
        return set()
    return {feature.name for feature in encoding.features if feature.level}


def _terms(writer: Writer[Analysis], n_terms: int) -> list[str]:
    """Return what each coefficient but the constant multiplies, such as X₁, X₁² or X₁X₂."""
    variables = writer.outcome.variables
    if writer.plain:
        indicators = _indicators(writer)
        factors = [_enclosed(name, indicators) for name in variables]
    else:
        factors = [symbol("X", number) for number in range(1, len(variables) + 1)]
    times = "×" if writer.plain else ""
    products = [
        f"{factors[first]}²" if first == second else factors[first] + times + factors[second]
        for first, second in zip(*_product_factors(len(variables), n_terms), strict=True)
    ]
    return factors + products


def _enclosed(name: str, indicators: set[str]) -> str:
    """Return a variable's name, in brackets if it could be read as part of the formula."""
    if name in indicators:
        return f"[{name}]"
    # What a name has in its own closing brackets is safe, as in ln(x + 1).
    outside_brackets = re.sub(r"\([^()]*\)$", "", name)
    looks_like_arithmetic = re.search(r"^[\d.]|[\s=+−×*/-]", outside_brackets)
    return f"({name})" if looks_like_arithmetic else name


def _right_hand_side(
    constant: float, slopes: Sequence[float], terms: Sequence[str], style: str, plain: bool
) -> str:
    """Return one function: its constant, and then each term whose coefficient is not zero."""
    sign = "−" if constant < 0 else ""
    pieces = [sign + _magnitude(constant, style, plain)]
    for term, slope in zip(terms, slopes, strict=True):
        if slope == 0 or math.isnan(slope):
            continue
        magnitude = _magnitude(slope, style, plain)
        if plain:
            times = "×"
        elif "×" in magnitude:
            times = " "  # A space keeps the term clear of the power of ten.
        else:
            times = ""
        pieces.append("−" if slope < 0 else "+")
        pieces.append(magnitude + times + term)
    return " ".join(pieces)


def _magnitude(value: float, style: str, plain: bool) -> str:
    """Return a coefficient without its sign: 1.5e-09 in the terminal, and 1.5×10⁻⁹ elsewhere."""
    text = number_text(abs(value), style)
    mantissa, _, exponent = text.partition("e")
    if plain or not exponent:
        return text
    power = int(exponent)
    if power == 0:
        return mantissa
    return f"{mantissa}×10{str(power).translate(_SUPERSCRIPTS)}"


def _key(writer: Writer[Analysis], meanings: Mapping[str, str]) -> str:
    """Return the sentences that explain the symbols and the dummy variables' brackets, if any."""
    variables = writer.outcome.variables
    indicators = _indicators(writer)
    all_meanings = dict(meanings)
    for number, name in enumerate(variables, 1):
        all_meanings[symbol("X", number)] = f"[{name}]" if name in indicators else name

    sentences = []
    if all_meanings and not writer.plain:
        entries = [
            writer.say("key_entry", symbol=name, meaning=meaning)
            for name, meaning in all_meanings.items()
        ]
        sentences.append(writer.say("key", entries=writer.clauses(entries)))
    if indicators.intersection(variables):
        sentences.append(writer.say("key_indicators"))
    return writer.sentences(*sentences)
