"""Puts a model's formulas, fields and description into the calculator's one HTML file."""

from __future__ import annotations

import base64
import hashlib
import math
from pathlib import Path

import jinja2

from discrim.base.messages import Message, Translator, catalog, required_fields
from discrim.core import number_patterns
from discrim.core.labels import LEAST_INEXACT, MISSING, gap_codes_of, numbers_among
from discrim.core.moments import KNOWN_EXACTLY
from discrim.model.exports.calculator.program import Json, program_of
from discrim.model.exports.calculator.verdict import (
    Verdict,
    answers_with_gaps,
    features_of_fields,
    fills_gaps,
)
from discrim.model.exports.computation import LARGEST
from discrim.model.model import Model
from discrim.model.training_record import HeldOutAccuracy
from discrim.version import __version__

_ASSETS = Path(__file__).parent / "assets"
_SCRIPTS = ("text.js", "program.js", "gaps.js", "cells.js", "table.js", "answers.js", "view.js")

# The scripts say these as the page and the predictions file do, beside their own catalog.
_SHARED_TEXTS = (
    "notice.row_atypical",
    "notice.row_filled",
    "notice.row_lacks",
    "notice.row_partial",
    "notice.row_rejected",
    "notice.row_unclassified",
    "notice.row_undecided",
    "notice.row_untransformable",
    "notice.row_unvalidated_gaps",
    "report.comma",
    "report.semicolon",
)


def calculator_html(model: Model, translator: Translator) -> str:
    """Return the whole file, or refuse a model that has no formulas."""
    data = {
        "program": program_of(Verdict.of(model).outputs),
        "fields": _fields(model),
        "numbers": _ways_to_write_numbers(model),
        "classes": list(model.schema.classes),
        "measure": "posterior" if model.rule.probabilistic else "distance",
        "answersWithGaps": answers_with_gaps(model),
        "fillsGaps": fills_gaps(model),
        "coverage": model.calibration.coverage if model.calibration else None,
        "cutoff": _cutoff(model),
        "texts": _texts(translator),
    }
    script = "\n".join(['"use strict";', *map(_asset, _SCRIPTS)])
    style = _asset("calculator.css")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    # The scripts' names and labels go in by `tojson`, which escapes all that could end the element.
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.from_string(_asset("calculator.html")).render(
        translator=translator,
        title=_title(model, translator),
        facts=_facts(model, translator),
        cautions=[translator.say(caution) for caution in _cautions(model)],
        sentences=[translator.say(sentence) for sentence in model.sentences()],
        version=__version__,
        data=data,
        script=script,
        script_hash=_hash(script),
        style=style,
        style_hash=_hash(style),
    )


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    """Return the digest by which a Content-Security-Policy allows this script or style alone."""
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


# What the scripts read.


def _fields(model: Model) -> list[Json]:
    """Return how to show and to read each of `Model.columns`."""
    encoding = model.inputs
    means = model.input_means
    fields = []
    for column, feature in zip(model.columns, features_of_fields(model), strict=True):
        field: Json = {"name": column}
        if column in encoding.levels:
            gap_marks = encoding.category_gap_marks(column)
            field["levels"] = list(encoding.levels[column])
            field["labels"] = list(encoding.labels.get(column, {}).items())
            field["gapMarks"] = gap_marks
            field["gapCodes"] = numbers_among(gap_marks)
        else:
            field["unsigned"] = column in encoding.unsigned
            field["range"] = _range(model, feature)
            field["mean"] = means.get(column)
        fields.append(field)
    return fields


def _range(model: Model, feature: int) -> list[float] | None:
    """Return the least and the greatest training value of an encoded column, if they are known."""
    if model.training is None:
        return None
    ranges = model.training.ranges
    if math.isnan(ranges.least[feature]):
        return None
    return [float(ranges.least[feature]), float(ranges.greatest[feature])]


def _ways_to_write_numbers(model: Model) -> Json:
    """Return the patterns and marks by which `predict` reads a column of numbers."""
    marks = model.inputs.marks
    return {
        "ambiguous": number_patterns.AMBIGUOUS,
        "groupedByCommas": number_patterns.GROUPED_BY_COMMAS,
        "groupedByPoints": number_patterns.GROUPED_BY_POINTS,
        "groupedBySpaces": number_patterns.GROUPED_BY_SPACES,
        "belowLimit": number_patterns.BELOW_LIMIT,
        "inParentheses": number_patterns.IN_PARENTHESES,
        "limitDivisor": number_patterns.LIMIT_DIVISOR,
        "thousandsDecimals": number_patterns.THOUSANDS_DECIMALS,
        "largest": LARGEST,
        "leastInexact": LEAST_INEXACT,
        "gapMarks": [*MISSING, *marks],
        "gapCodes": gap_codes_of(marks),
    }


def _cutoff(model: Model) -> Json | None:
    if model.cutoff is None:
        return None
    return {"positive": int(model.cutoff.positive), "posterior": model.cutoff.posterior}


def _texts(translator: Translator) -> dict[str, str]:
    """Return each text that the scripts may say, with its {fields} still to be filled."""
    own = [f"calculator.{key}" for key in catalog("calculator") if key.startswith("script_")]
    texts = {}
    for code in [*own, *_SHARED_TEXTS]:
        placeholders = {name: f"{{{name}}}" for name in required_fields(code)}
        name = code.partition(".")[2].removeprefix("script_")
        texts[name] = translator(code, **placeholders)
    return texts


# What the file says of the model.


def _title(model: Model, translator: Translator) -> str:
    if model.target:
        return translator("calculator.title_with_target", target=model.target)
    return translator("calculator.title")


def _facts(model: Model, translator: Translator) -> dict[str, str]:
    """Return the model's method, classes, size and held-out accuracy, under their headings."""
    moments = model.real_moments
    n_fields = len(model.columns)
    if moments.counts[0] == KNOWN_EXACTLY:
        size = translator("calculator.size_from_parameters", variables=n_fields)
    else:
        size = translator("calculator.size", rows=float(moments.n), variables=n_fields)
    accuracy = model.training.accuracy if model.training else None
    return {
        translator("calculator.method"): translator.say(model.recipe.method.title),
        translator("calculator.classes"): translator.join(model.schema.classes),
        translator("calculator.training"): size,
        translator("calculator.accuracy"): translator.say(_accuracy(accuracy)),
    }


def _accuracy(accuracy: HeldOutAccuracy | None) -> Message:
    """Return the held-out accuracy, with its interval and how it was measured."""
    if accuracy is None:
        return Message("calculator.accuracy_unknown")
    if accuracy.validation in ("holdout", "given"):
        scheme = Message("calculator.by_test_rows", {"rows": accuracy.rows})
    elif accuracy.validation == "kfold":
        scheme = Message("calculator.by_folds", {"folds": accuracy.folds})
    else:
        scheme = Message("calculator.by_groups" if accuracy.grouped else "calculator.by_rows")
    fields = {"value": accuracy.value, "low": accuracy.low, "high": accuracy.high, "scheme": scheme}
    return Message("calculator.accuracy_known", fields)


def _cautions(model: Model) -> list[Message]:
    """Return what a reader should know beside every answer."""
    calibration = model.calibration
    if calibration is None:
        return [Message("calculator.no_confidence")]
    cautions = []
    if calibration.overconfidence is not None:
        cautions.append(calibration.overconfidence.sentence())
    if not calibration.has_enough_rows:
        cautions.append(Message("calculator.too_few_to_rule_out"))
    return cautions
