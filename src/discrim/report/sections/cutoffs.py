"""The cut-offs: the one in use, the best by two criteria, and each in a variable's units.

Where there are training rows, every cut-off that a report gives was chosen on them. So it has one
Youden cut-off, which is the one that `--cutoff youden` uses.
"""

import math
from collections.abc import Sequence

import polars as pl
from scipy.special import expit

from discrim.analysis.results import Outcome, Prediction
from discrim.report.document import Cell, TableBlock
from discrim.report.writer import Record, Writer, number_text
from discrim.rules.two_classes import log_cost_ratio

_CRITERIA = ("youden", "least_cost")
# A boundary has at least the first number of significant digits. A float has the second.
_LEAST_DIGITS = 4
_MOST_DIGITS = 17
# A rule with more boundaries than this is no cut-off that anyone could use, and none is printed.
_MOST_BOUNDARIES = 4


def cutoff_table(writer: Writer[Prediction], areas: pl.DataFrame, n_classes: int) -> TableBlock:
    """Return the table of the cut-offs, with the sensitivity and specificity at each.

    `areas` has the rows of `roc` for the classes to show, of `n_classes` in all.
    """
    outcome = writer.outcome
    model = outcome.model
    # Under cross-validation, only the training rows have rates at the training rows' cut-offs.
    sample = list(outcome.metrics)[-1]
    if "training" in outcome.metrics and areas.filter(sample=sample)["cutoffs_from"][0] == sample:
        sample = "training"
    is_two_class = len(outcome.classes) == 2
    uses_youden = "training" in outcome.metrics and bool(model.cutoff and model.cutoff.chosen)

    records: list[Record] = []
    for area in areas.filter(sample=sample).to_dicts():
        if is_two_class:
            own = {"cutoff": _own_cutoff(writer), "tpr": area["tpr"], "fpr": area["fpr"]}
            word = "cutoff_in_use_youden" if uses_youden else "cutoff_in_use"
            records.append({"class": area["class"], "criterion": "rule", "word": word, **own})
        for criterion in () if uses_youden else _CRITERIA:
            point = {name: area[f"{criterion}_{name}"] for name in ("cutoff", "tpr", "fpr")}
            records.append({**point, "class": area["class"], "criterion": criterion})

    has_units = writer.has("predictor_cutoffs")
    header = ["class", "criterion", "cutoff_value", "sensitivity", "specificity"]
    if has_units:
        header.insert(3, "positive_when")
    guide = [writer.say("cutoffs_posterior" if model.rule.probabilistic else "cutoffs_margin")]
    if "training" not in outcome.metrics:
        guide.append(writer.say("cutoffs_optimistic"))
    elif sample == "training":
        guide.append(writer.say("cutoffs_on_training"))
    else:
        guide.append(writer.say("cutoffs_from_training", sample=writer.sample_name(sample)))
    if not uses_youden:
        guide.append(writer.say("cutoffs_others_unused" if is_two_class else "cutoffs_unused"))
    return writer.table(
        "cutoffs",
        [writer.heading(name) for name in header],
        [_row(writer, record, has_units) for record in records[: writer.most_rows]],
        total_rows=len(records) if is_two_class else len(_CRITERIA) * n_classes,
        kept="weakest",
        guide=writer.sentences(*guide),
        stub=2,
        brief=has_units,
        appendix=not has_units,
    )


def _row(writer: Writer[Prediction], record: Record, has_units: bool) -> list[Cell]:
    specificity = None if record["fpr"] is None else 1 - record["fpr"]
    cells = [
        writer.cell(record["class"], "class"),
        writer.cell(record.get("word", record["criterion"]), "word"),
        _cutoff_cell(writer, record["cutoff"]),
        writer.cell(record["tpr"], "percent!"),
        writer.cell(specificity, "percent!"),
    ]
    if has_units:
        cells.insert(3, writer.cell(_condition(writer, record["criterion"])))
    return cells


def _own_cutoff(writer: Writer[Prediction]) -> float:
    """Return the positive class's posterior, or lead in distance, at which the rule gives it."""
    outcome = writer.outcome
    rule = outcome.model.rule
    if not rule.probabilistic:
        return 0.0
    # The costs set the threshold on the log odds of the second class against the first.
    threshold = log_cost_ratio(rule.costs)
    return float(expit(-threshold if outcome.summary.positive == outcome.classes[0] else threshold))


def _cutoff_cell(writer: Writer[Prediction], cutoff: float | None) -> Cell:
    """Return a cut-off's cell. One beyond every score gives the class no row, or every row."""
    if cutoff is not None and math.isinf(cutoff):
        return writer.cell("cutoff_none" if cutoff > 0 else "cutoff_all", "word")
    return writer.cell(cutoff, "number!")


def in_units(writer: Writer[Outcome]) -> str:
    """Return the sentence that gives a rule of one variable in its units, or "" for any other."""
    condition = _condition(writer, "rule") if writer.has("predictor_cutoffs") else ""
    if not condition:
        return ""
    label = writer.class_name(writer.outcome.summary.positive)
    return writer.say("cutoff_in_units", label=label, condition=condition)


def _condition(writer: Writer[Outcome], criterion: str) -> str:
    """Return the values that a criterion calls positive, such as "x < 2.5 or x > 7.1", or ""."""
    boundaries = writer.frame("predictor_cutoffs").filter(criterion=criterion).to_dicts()
    if not 0 < len(boundaries) <= _MOST_BOUNDARIES:
        return ""
    variable = boundaries[0]["variable"]
    limits = [_boundary_text(boundary) for boundary in boundaries]
    ranges = []
    if boundaries[0]["side"] == "below":
        ranges.append(f"{variable} < {limits.pop(0)}")
    # The limits that are left go in pairs, each from the start of a range to its end.
    for start in range(0, len(limits), 2):
        ranges.append(_range_text(variable, limits[start : start + 2]))
    return writer.say("either").join(ranges)


def _range_text(variable: str, limits: Sequence[str]) -> str:
    if len(limits) == 1:
        return f"{variable} > {limits[0]}"
    return f"{limits[0]} < {variable} < {limits[1]}"


def _boundary_text(boundary: Record) -> str:
    """Return a boundary with as many digits as keep it between the same two training values."""
    value = boundary["value"]
    magnitude = math.floor(math.log10(max(abs(boundary["previous"]), abs(boundary["next"]))))
    for digits in range(_LEAST_DIGITS, _MOST_DIGITS):
        decimals = max(digits - 1 - magnitude, 0)
        if boundary["previous"] < round(value, decimals) < boundary["next"]:
            break
    return number_text(value, f".{decimals}f")
