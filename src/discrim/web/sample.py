"""The page's last step: describes a model's inputs, and classifies one typed sample."""

from collections.abc import Sequence

import numpy as np

from discrim.analysis.name_lists import CLASS_LIST
from discrim.analysis.predict import predict
from discrim.analysis.results import Prediction
from discrim.base.messages import DiscrimError, Translator
from discrim.core.arrays import Floats
from discrim.data.number_check import StrayTextError
from discrim.model.model import Model
from discrim.report.sections.confidence import too_sure
from discrim.report.writer import count_text, number_text
from discrim.request.options import Request
from discrim.web.form import as_cell
from discrim.web.wording import Json


def describe_model(model: Model, translator: Translator) -> Json:
    """Return a paragraph about the model, and a description of each input that it needs.

    An input has its name, its levels if it is categorical, and its overall mean, where that is
    known, as a hint of the units.
    """
    moments = model.unresampled or model.rule.moments
    means = model.input_means
    inputs = [
        {
            "name": name,
            "levels": model.inputs.levels.get(name),
            "mean": f"{means[name]:.4g}" if name in means else None,
        }
        for name in model.columns
    ]

    classes = list(moments.schema.classes)
    sentences = [translator("page.model_about", method=model.recipe.method.title, classes=classes)]
    sentences += [translator.say(sentence) for sentence in model.sentences()]
    return {"about": translator("page.between_sentences").join(sentences), "inputs": inputs}


def classify_sample(model: Model, values: Sequence[str], translator: Translator) -> Json:
    """Return the model's verdict on one sample, given a typed value for each of its columns.

    Returns
    -------
    dict
        "predicted" is the class, or None if the sample is given none. "trust" says how far that
        can be trusted, or why that is not known. "header" and "rows" make a table of the classes,
        from the likeliest or nearest. "remarks" are sentences of caution or explanation.
    """
    prediction = _predict_typed(model, values)
    results = next(prediction.required_predictions.frames(translator))[:, len(values) :]
    if results.is_empty():
        raise DiscrimError("empty_sample")
    # A user's column may have displaced a result's name, so results are taken by position: the
    # class, then a posterior or a distance for each class, and last the three below.
    classes = prediction.classes
    row = results.row(0)
    predicted = row[0]
    measures = row[1 : 1 + len(classes)]
    note, confidence, plausible = row[-3:]
    remarks = _cautions(prediction, note, translator)
    if None in measures:
        return {"predicted": None, "rows": [], "remarks": remarks}

    # The greater a class's merit, the better it fits.
    merits = np.array(measures) if model.rule.probabilistic else -np.array(measures)
    if model.rule.costs is not None and predicted is not None:
        likeliest = int(merits.argmax())
        # The comparison is made in the results' own type, in which a label may be a number.
        classifier = prediction.required_predictions.classifier
        as_result = classifier.labels(results.columns[0], np.array([likeliest]))
        if not results.to_series(0).equals(as_result):
            remarks.append(_why_not_likeliest(classes[likeliest], model, translator))
    if caution := too_sure(model):
        remarks.append(translator.say(caution))
    header, rows = _class_table(model, classes, measures, merits, translator)
    return {
        "predicted": None if predicted is None else str(predicted),
        "trust": _trust(prediction, confidence, plausible, translator),
        "header": header,
        "rows": rows,
        "remarks": remarks,
    }


def _predict_typed(model: Model, values: Sequence[str]) -> Prediction:
    """Return the prediction for typed values, which are read as a table of one row."""
    table = {}
    for name, value in zip(model.columns, values, strict=True):
        is_categorical = name in model.inputs.levels
        table[name] = [value if is_categorical else as_cell(value)]
    try:
        return predict(model, table, Request())
    except StrayTextError as error:
        # This refusal speaks of a file's rows and columns, so it is reworded for a typed sample.
        stray = error.message.fields
        raise DiscrimError("not_a_number", column=stray["column"], value=stray["value"]) from error


def _trust(
    prediction: Prediction, confidence: float | None, plausible: str | None, translator: Translator
) -> str:
    """Return the sentences on the confidence and the plausible classes, or on why there are none.

    For a sample with gaps, its note has said why.
    """
    calibration = prediction.model.calibration
    if calibration is None:
        reason = translator.say(prediction.skipped["confidence"])
        return translator("page.no_confidence", reason=reason)
    sentences = []
    if confidence is not None:
        sentences.append(translator("page.confidence", chance=number_text(confidence, "percent")))
    if plausible is not None:
        classes = CLASS_LIST.split(plausible)
        nominal = count_text(100 * calibration.coverage)
        sentences.append(translator("page.plausible", classes=classes, nominal=nominal))
        sentences += [translator.say(notice) for notice in calibration.notices()]
    return translator("page.between_sentences").join(sentences)


def _cautions(prediction: Prediction, note: str | None, translator: Translator) -> list[str]:
    """Return the remarks for the sample's note. That it is atypical has a fuller one of its own."""
    remarks = []
    if prediction.summary.atypical:
        remarks.append(translator("page.atypical"))
    if note:
        semicolon = translator("report.semicolon")
        atypical = translator("notice.row_atypical")
        other_parts = [part for part in note.split(semicolon) if part != atypical]
        if other_parts:
            remarks.append(semicolon.join(other_parts))
    return remarks


def _why_not_likeliest(likeliest: str, model: Model, translator: Translator) -> str:
    """Return a sentence on why the likeliest class was passed over: a cutoff, or the costs."""
    cutoff = model.cutoff
    if cutoff is None:
        return translator("page.by_costs", likeliest=likeliest)
    positive = model.schema.classes[cutoff.positive]
    least = number_text(cutoff.posterior, "percent")
    return translator("page.by_cutoff", likeliest=likeliest, label=positive, least=least)


def _class_table(
    model: Model,
    classes: Sequence[str],
    measures: Sequence[float],
    merits: Floats,
    translator: Translator,
) -> tuple[list[str], list[Json]]:
    """Return the headings of the verdict's table, and a row for each class, by falling merit.

    `measures` are the classes' posteriors or distances. `merits`, of shape (n_classes,), are the
    posteriors or the negated distances.
    """
    rule = model.rule
    header = [translator("page.posterior" if rule.probabilistic else "page.distance")]
    expected_costs = None
    # A cutoff is applied by way of costs, but they are not the user's, and so are not shown.
    if rule.costs is not None and model.cutoff is None:
        expected_costs = merits @ rule.costs
        header.append(translator("report.col_expected_cost"))

    rows = []
    for code in np.argsort(-merits, kind="stable").tolist():
        texts = [number_text(measures[code], "percent" if rule.probabilistic else "number")]
        if expected_costs is not None:
            texts.append(number_text(float(expected_costs[code]), "number"))
        share = measures[code] if rule.probabilistic else None  # The length of the class's bar.
        rows.append({"label": classes[code], "share": share, "texts": texts})
    return header, rows
