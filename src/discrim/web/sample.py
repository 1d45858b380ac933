"""The page's last step: describes a model's inputs, and classifies and plots one typed sample."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from discrim.analysis.name_lists import CLASS_LIST
from discrim.analysis.predict import predict
from discrim.analysis.results import Analysis, Outcome, Prediction
from discrim.analysis.sample_plot import SamplePlot
from discrim.base.messages import DiscrimError, Message, Translator
from discrim.core.arrays import Floats
from discrim.data.number_check import StrayTextError
from discrim.model.model import Model
from discrim.report.charts.captions import MOST_DRAWN_CLASSES
from discrim.report.rest_class import rest_name
from discrim.report.sections.confidence import too_sure
from discrim.report.writer import count_text, number_text
from discrim.request.options import Request
from discrim.web.form import as_cell
from discrim.web.products import describe_sql, exports_of, model_title
from discrim.web.wording import Json

_MOST_STATED_CHANCE = 0.999


def describe_model(model: Model, translator: Translator) -> Json:
    """Return a paragraph about the model, each input that it needs, and its possible exports.

    An input has its name, its levels if it is categorical, and its overall mean, where that is
    known, as a hint of the units.
    """
    means = model.input_means
    inputs = [
        {
            "name": name,
            "levels": model.inputs.levels.get(name),
            "mean": f"{means[name]:.4g}" if name in means else None,
        }
        for name in model.columns
    ]

    classes = _class_names(model, translator)
    about = translator("page.model_about", method=model.recipe.method.title, classes=classes)
    sentences = [_say(sentence, model, translator) for sentence in model.sentences()]
    exports = exports_of(model)
    return {
        "title": model_title(model, translator),
        "about": about,
        "details": translator("page.between_sentences").join(sentences),
        "inputs": inputs,
        "products": exports,
        "sql": describe_sql(model) if "sql" in exports else None,
    }


def _class_names(model: Model, translator: Translator) -> list[str]:
    """Return the classes' names in the reader's language, in the order of their codes."""
    classes = model.schema.classes
    translated = rest_name(model.rest, classes, translator)
    return [translated.get(label, label) for label in classes]


def _say(message: Message, model: Model, translator: Translator) -> str:
    """Return a message's text, with any class that it is about named in the reader's language."""
    translated = rest_name(model.rest, model.schema.classes, translator)
    if (label := message.fields.get("label")) in translated:
        message = Message(message.code, {**message.fields, "label": translated[label]})
    return translator.say(message)


def classify_sample(model: Model, values: Sequence[str], translator: Translator) -> Json:
    """Return the model's verdict on one sample, given a typed value for each of its columns.

    Returns
    -------
    dict
        "predicted" is the class, or None if the sample is given none. "confidence" is the chance
        that it is right, and "trust" says so, or why that is not known. "plausible" are the other
        classes that cannot be ruled out, and "others" says so. "warning" is for a sample like no
        class. "header" and "rows" make a table of the classes, from the likeliest or nearest.
        "remarks" are sentences of caution or explanation.
    """
    prediction = _predict_typed(model, values)
    results = _results(prediction, translator)
    row = results.row(0, named=True)
    names = _class_names(model, translator)
    measures = results.row(0)[1 : 1 + len(names)]
    codes = prediction.required_predictions.classifier.labels("", np.arange(len(names))).to_list()
    code = None if row["predicted"] is None else codes.index(row["predicted"])
    verdict: Json = {
        "predicted": None if code is None else names[code],
        "confidence": None,
        "trust": "",
        "plausible": None,
        "others": "",
        "warning": translator("page.atypical") if prediction.summary.atypical else None,
        "header": [],
        "rows": [],
    }
    remarks = [*_readings(model, values, translator), *_notes(row["note"], translator)]
    if None in measures:
        return verdict | {"remarks": remarks}

    # The greater a class's merit, the better it fits.
    merits = np.array(measures) if model.rule.probabilistic else -np.array(measures)
    if model.rule.costs is not None and code not in (None, merits.argmax()):
        remarks.append(_why_not_likeliest(names[merits.argmax()], model, translator))
    if verdict["warning"]:
        # The chance was measured on rows like the training rows, and says nothing of this one.
        verdict["trust"] = translator("page.no_confidence_atypical")
    else:
        if caution := too_sure(model):
            remarks.append(translator.say(caution))
        verdict |= _trust(prediction, row["confidence"], translator)
        verdict |= _other_classes(prediction, row["plausible"], code, translator)
    header, rows = _class_table(model, names, measures, merits, translator)
    return verdict | {"header": header, "rows": rows, "remarks": remarks}


def plot_sample(
    model: Model, values: Sequence[str], result: Outcome | Model | None, translator: Translator
) -> Json:
    """Return the score plot as "svg" with the sample marked, or None, and its "caption".

    The training rows are drawn too if `result` is the analysis that made the model.
    """
    prediction = _predict_typed(model, values)
    axes = prediction.required_predictions.classifier.axes
    scores = _results(prediction, translator).select("^score_[12]$").to_numpy().ravel()
    if axes is None or not np.isfinite(scores).all():
        return {"svg": None, "caption": ""}
    plot = SamplePlot.of(model, axes, scores, result.plot if isinstance(result, Analysis) else None)

    from discrim.report.charts.scores import draw_sample
    from discrim.report.charts.style import new_figure, render

    names = _class_names(model, translator)
    with new_figure() as figure:
        draw_sample(figure, plot, names, translator)
    markup = render(figure, "svg").decode()
    caption = ["page.plot_sample"]
    if len(plot.points):
        caption.append("report.chart_held_out_points" if plot.held_out else "page.plot_rows")
    if plot.is_outlined:
        caption.append("page.plot_outlines")
    if prediction.summary.atypical:
        caption.append("page.plot_atypical")
    elif axes.count > len(scores):
        caption.append("page.plot_partial")
    sentences = [translator(key) for key in caption]
    if len(names) > MOST_DRAWN_CLASSES:
        cut = {"shown": MOST_DRAWN_CLASSES, "total": len(names)}
        sentences.append(translator("page.plot_nearest", **cut))
    return {
        "svg": markup[markup.index("<svg") :],
        "caption": translator("page.between_sentences").join(sentences),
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


def _results(prediction: Prediction, translator: Translator) -> pl.DataFrame:
    """Return the sample's row of the predictions file, from its class on."""
    results = prediction.required_predictions.first(1, translator)
    if results.is_empty():
        raise DiscrimError("empty_sample")
    return results[:, results.columns.index("predicted") :]


def _readings(model: Model, values: Sequence[str], translator: Translator) -> list[str]:
    """Return a remark on how each number with a comma was read, as it may be meant otherwise."""
    return [
        translator("page.number_read_as", typed=value.strip(), value=as_cell(value))
        for name, value in zip(model.columns, values, strict=True)
        if name not in model.inputs.levels and any(comma in value for comma in ",，")
    ]


def _notes(note: str | None, translator: Translator) -> list[str]:
    """Return the sample's note as a remark. That it is atypical has a fuller warning of its own."""
    semicolon = translator("report.semicolon")
    atypical = translator("notice.row_atypical")
    parts = [part for part in (note or "").split(semicolon) if part not in ("", atypical)]
    return [semicolon.join(parts)] if parts else []


def _trust(prediction: Prediction, confidence: float | None, translator: Translator) -> Json:
    """Return the "confidence", and the "trust" that states it or says why there is none.

    For a sample with gaps, its note has said why.
    """
    if prediction.model.calibration is None:
        reason = translator.say(prediction.skipped["confidence"])
        return {"trust": translator("page.no_confidence", reason=reason)}
    if confidence is None:
        return {}
    # A chance that rounds to 100% would promise more than any validation can show.
    if confidence > _MOST_STATED_CHANCE:
        trust = translator("page.confidence_high", chance=_MOST_STATED_CHANCE)
    else:
        trust = translator("page.confidence", chance=number_text(confidence, "percent"))
    return {"confidence": confidence, "trust": trust}


def _other_classes(
    prediction: Prediction, plausible: str | None, code: int | None, translator: Translator
) -> Json:
    """Return the "plausible" classes but for the one with this code, and "others", in words."""
    model = prediction.model
    if plausible is None or model.calibration is None:
        return {}
    listed = set(CLASS_LIST.split(plausible))
    named = zip(model.schema.classes, _class_names(model, translator), strict=True)
    others = [name for at, (label, name) in enumerate(named) if label in listed and at != code]
    key = "page.plausible" if code is None else "page.also_plausible"
    nominal = count_text(100 * model.calibration.coverage)
    sentences = [
        translator(key if others else "page.none_plausible", classes=others, nominal=nominal)
    ]
    sentences += [translator.say(notice) for notice in model.calibration.notices()]
    return {"plausible": others, "others": translator("page.between_sentences").join(sentences)}


def _why_not_likeliest(likeliest: str, model: Model, translator: Translator) -> str:
    """Return a sentence on why the likeliest class was passed over: a cutoff, or the costs."""
    cutoff = model.cutoff
    if cutoff is None:
        return translator("page.by_costs", likeliest=likeliest)
    positive = _class_names(model, translator)[cutoff.positive]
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
        texts = [number_text(measures[code], ".1%" if rule.probabilistic else "number")]
        if expected_costs is not None:
            texts.append(number_text(float(expected_costs[code]), "number"))
        share = measures[code] if rule.probabilistic else None  # The length of the class's bar.
        rows.append({"label": classes[code], "share": share, "texts": texts})
    return header, rows
