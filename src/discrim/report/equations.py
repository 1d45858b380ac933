"""Linear and quadratic functions written out as equations, with the digits that they need.

A matrix of coefficients has shape (n_terms, n_functions). Its rows are the variables; then, for
a quadratic function, their squares and products in the order of `np.triu_indices`; and last
the constant.
"""

import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from discrim.analysis.components import MOST_EQUATION_VARIABLES
from discrim.analysis.results import Analysis
from discrim.base.messages import printable
from discrim.core.arrays import Floats, Ints, Mask
from discrim.report.document import Paragraph
from discrim.report.writer import BODY_VARIABLES, Writer, number_text

# Judgements of what a reader can use. With more coefficients than the first, the equations go in
# the appendix. Beyond the second, they are not written out at all.
_MOST_COEFFICIENTS_IN_BODY = 250
_MOST_COEFFICIENTS = 1500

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


def component_symbol(writer: Writer[Analysis], number: int) -> str:
    """Return how an equation writes a principal component: PC₂, or PC2 in the terminal."""
    return f"PC{number}" if writer.plain else symbol("PC", number)


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """The variables that some functions take, and how their equations write them."""

    factors: Sequence[str]  # (n_features,): each as it stands in a term, such as X₁.
    meanings: Mapping[str, str]  # What the symbols among those stand for.
    notes: Sequence[str]  # Further sentences for the key.
    X: Floats | None = None  # (n_samples, n_features): rows on which to check the rounding.


def rule_inputs(writer: Writer[Analysis]) -> Inputs:
    """Return the rule's own variables. Principal components keep the names that define them."""
    outcome = writer.outcome
    if not writer.on_components:
        return _named_inputs(writer, outcome.variables, outcome.sample.X)
    factors = [component_symbol(writer, int(name.removeprefix("PC"))) for name in outcome.variables]
    return Inputs(factors=factors, meanings={}, notes=(), X=outcome.sample.X)


def original_inputs(writer: Writer[Analysis]) -> Inputs:
    """Return the variables that the principal components replaced."""
    sample = writer.outcome.sample_before_pca
    names = writer.grid("pca_loadings").rows
    return _named_inputs(writer, names, None if sample is None else sample.X)


def standardized_inputs(writer: Writer[Analysis], names: Sequence[str]) -> Inputs:
    """Return these variables standardized, each marked with the textbooks' asterisk."""
    inputs = _named_inputs(writer, names, None)
    return replace(
        inputs,
        factors=[f"{factor}*" for factor in inputs.factors],
        meanings={
            f"{factor}*": writer.say("standardized_variable", variable=name)
            for factor, name in inputs.meanings.items()
        },
        notes=[*inputs.notes, writer.say("key_standardized")],
    )


def _named_inputs(writer: Writer[Analysis], names: Sequence[str], X: Floats | None) -> Inputs:
    """Return variables as X₁, X₂, … or, in the terminal, under their own names."""
    indicators = writer.indicators.keys()
    notes = [writer.say("key_indicators")] if indicators & set(names) else []
    if writer.plain:
        factors = [_enclosed(name, indicators) for name in names]
        return Inputs(factors=factors, meanings={}, notes=notes, X=X)
    meanings = {
        symbol("X", number): f"[{name}]" if name in indicators else name
        for number, name in enumerate(names, 1)
    }
    return Inputs(factors=list(meanings), meanings=meanings, notes=notes, X=X)


def is_long(coefficients: Floats, inputs: Inputs) -> bool:
    """Return whether functions with these coefficients belong in the appendix."""
    return coefficients.size > _MOST_COEFFICIENTS_IN_BODY or len(inputs.factors) > BODY_VARIABLES


def _is_written_out(coefficients: Floats, inputs: Inputs) -> bool:
    few_variables = len(inputs.factors) <= MOST_EQUATION_VARIABLES
    return coefficients.size <= _MOST_COEFFICIENTS and few_variables


def _product_factors(n_features: int, n_terms: int) -> tuple[Ints, Ints]:
    """Return the two variables of each square or product; both are empty for a linear function."""
    is_quadratic = n_terms > n_features + 1
    first, second = np.triu_indices(n_features if is_quadratic else 0)
    return first, second


def shortest_format(
    writer: Writer[Analysis],
    coefficients: Floats,
    threshold: float | None = None,
    inputs: Inputs | None = None,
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
    inputs : Inputs, optional
        The functions' variables, if they are not the rule's own.
    """
    inputs = inputs or rule_inputs(writer)
    if inputs.X is None or not _is_written_out(coefficients, inputs):
        return "number"
    outcome = writer.outcome
    X = inputs.X.astype(np.float64)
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
    lead_in_terminal: bool = False,
    meanings: Mapping[str, str] | None = None,
    inputs: Inputs | None = None,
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
    lead_in_terminal : bool, default=False
        Whether the terminal needs the lead after all, to tell these equations from others.
    meanings : mapping, optional
        What each symbol of the left-hand sides stands for.
    inputs : Inputs, optional
        The functions' variables, if they are not the rule's own.
    """
    inputs = inputs or rule_inputs(writer)
    if not _is_written_out(coefficients, inputs):
        return
    brief = brief and coefficients.size <= _MOST_COEFFICIENTS_IN_BODY
    appendix = is_long(coefficients, inputs)
    if lead_in_terminal or not writer.plain:
        yield Paragraph(lead, brief=brief and writer.plain, appendix=appendix)
    terms = _terms(inputs.factors, len(coefficients), writer.plain)
    for name, (*slopes, constant) in zip(names, coefficients.T.tolist(), strict=True):
        formula = _right_hand_side(constant, slopes, terms, style, writer.plain)
        yield Paragraph(printable(f"{name} = {formula}"), "equation", brief, appendix)
    if key := _key(writer, {**(meanings or {}), **inputs.meanings}, inputs.notes):
        yield Paragraph(key, brief=brief, appendix=appendix)


def _terms(factors: Sequence[str], n_terms: int, plain: bool) -> list[str]:
    """Return what each coefficient but the constant multiplies, such as X₁, X₁² or X₁X₂."""
    times = "×" if plain else ""
    products = [
        f"{factors[first]}²" if first == second else factors[first] + times + factors[second]
        for first, second in zip(*_product_factors(len(factors), n_terms), strict=True)
    ]
    return [*factors, *products]


def _enclosed(name: str, indicators: Collection[str]) -> str:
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
    """Return one function: its constant and then its terms, less any that would print as zero."""
    pieces = []
    for term, coefficient in zip(["", *terms], [constant, *slopes], strict=True):
        if math.isnan(coefficient) or number_text(coefficient, style) == number_text(0.0, style):
            continue
        magnitude = _magnitude(coefficient, style, plain)
        if term and plain:
            times = "×"
        elif term and "×" in magnitude:
            times = " "  # A space keeps the term clear of the power of ten.
        else:
            times = ""
        pieces += ["−" if coefficient < 0 else "+", magnitude + times + term]
    if not pieces:
        return "0"
    first_sign, *rest = pieces
    return first_sign.strip("+") + " ".join(rest)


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


def _key(writer: Writer[Analysis], meanings: Mapping[str, str], notes: Sequence[str]) -> str:
    """Return the sentences that explain the symbols, followed by the `notes`."""
    if writer.plain or not meanings:
        return writer.sentences(*notes)
    entries = [
        writer.say("key_entry", symbol=name, meaning=meaning) for name, meaning in meanings.items()
    ]
    return writer.sentences(writer.say("key", entries=writer.clauses(entries)), *notes)
