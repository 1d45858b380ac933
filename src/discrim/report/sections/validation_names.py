"""The name of a scheme of validation, as the summary and the method paragraph give it."""

from discrim.analysis.results import Outcome
from discrim.analysis.summary import Summary
from discrim.report.writer import Writer
from discrim.validation.schemes import Plan


def validation_name(writer: Writer[Outcome], summary: Summary | None = None) -> str:
    """Return the validation in words, such as "stratified 10-fold cross-validation".

    It is the headline's, unless another `summary` is given.
    """
    outcome = writer.outcome
    summary = summary or outcome.summary
    kind = summary.validation
    if kind == "loo" and summary.grouped:
        kind = "logo"
    test_share = 1 - (outcome.request.train_share or Plan.train_share)
    name = writer.say(f"validation_{kind}", folds=summary.folds, share=test_share)
    if summary.repeats > 1:
        name = writer.say("repeated", name=name, repeats=summary.repeats)
    if outcome.origin.groups and kind not in ("logo", "given"):
        key = "grouped_by_stem" if outcome.origin.grouped_by_stem else "grouped"
        name = writer.say(key, name=name, column=outcome.origin.groups)
    return name
