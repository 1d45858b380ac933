"""A model as the page shows it, and its verdict on one typed sample."""

from collections.abc import Sequence

import numpy as np

from discrim.analysis.predict import predict
from discrim.base.messages import DiscrimError, Translator
from discrim.model.model import Model
from discrim.report.writer import number_text
from discrim.request.options import Request
from discrim.web.form import as_cell
from discrim.web.wording import Json


def model_inputs(model: Model, translator: Translator) -> Json:
    moments, means = model.unresampled or model.rule.moments, {}
    # After a transform, the rule's means are not on the scale that a person types.
    if not any(step.reads_rows for step in model.recipe.steps):
        means = dict(zip(moments.schema.columns, moments.centre.tolist(), strict=True))
    about = translator(
        "page.model_about", method=model.recipe.method.title, classes=list(moments.schema.classes)
    )
    return {
        "about": translator("page.between_sentences").join(
            [about, *map(translator.say, model.sentences())]
        ),
        "inputs": [
            {
                "name": name,
                "levels": model.inputs.levels.get(name),
                "mean": f"{means[name]:.4g}" if name in means else None,
            }
            for name in model.columns
        ],
    }


def _why_not(likeliest: str, model: Model, translator: Translator) -> str:
    if (cutoff := model.cutoff) is None:
        return translator("page.by_costs", likeliest=likeliest)
    label, least = model.schema.classes[cutoff.positive], number_text(cutoff.posterior, "percent")
    return translator("page.by_cutoff", likeliest=likeliest, label=label, least=least)


def verdict(model: Model, values: Sequence[str], translator: Translator) -> Json:
    sample = {
        name: [value if name in model.inputs.levels else as_cell(value)]
        for name, value in zip(model.columns, values, strict=True)
    }
    try:
        prediction = predict(model, sample, Request())
    except DiscrimError as error:
        if error.message.code != "error.stray_text":
            raise
        raise DiscrimError("not_a_number", **error.message.fields) from error
    row = next(prediction.classified.frames(translator))[:, len(sample) :]
    if row.is_empty():
        raise DiscrimError("empty_sample")
    # A user's column may have displaced a result's name, so results are taken by position.
    classes, rule, note = prediction.classes, model.rule, row[0, -1]
    predicted, *measures = row.row(0)[: 1 + len(classes)]
    remarks = [translator("page.atypical")] * bool(prediction.summary.atypical)
    semicolon, said = translator("report.semicolon"), translator("notice.row_atypical")
    if notes := [each for each in (note or said).split(semicolon) if each != said]:
        remarks.append(semicolon.join(notes))
    if None in measures:
        return {"predicted": None, "rows": [], "remarks": remarks}
    scores = np.array(measures) * (1 if rule.probabilistic else -1)
    costs = None if rule.costs is None or model.cutoff else scores @ rule.costs
    chosen = row.to_series(0).equals(
        prediction.classified.classifier.labels(row.columns[0], scores.argmax(keepdims=True))
    )
    if rule.costs is not None and predicted is not None and not chosen:
        remarks.append(_why_not(classes[scores.argmax()], model, translator))
    measure = "posterior" if rule.probabilistic else "distance"
    return {
        "predicted": None if predicted is None else str(predicted),
        "header": [
            translator(f"page.{measure}"),
            *[translator("report.col_expected_cost")] * (costs is not None),
        ],
        "rows": [
            {
                "label": classes[at],
                "share": measures[at] if rule.probabilistic else None,
                "texts": [
                    number_text(measures[at], "percent" if rule.probabilistic else "number"),
                    *([] if costs is None else [number_text(float(costs[at]), "number")]),
                ],
            }
            for at in np.argsort(-scores, kind="stable").tolist()
        ],
        "remarks": remarks,
    }
