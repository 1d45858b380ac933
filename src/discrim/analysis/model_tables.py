"""The tables and notices that belong to one method or step, or to an automatic choice."""

from __future__ import annotations

from itertools import islice, product

import numpy as np
import polars as pl

from discrim.analysis.fitting import Fit
from discrim.analysis.tables.grid import frame
from discrim.base.parts import Parts
from discrim.core.arrays import Floats, Ints
from discrim.core.folds import UNUSED
from discrim.data.cases import Cases
from discrim.data.dataset import Dataset
from discrim.model.model import Model
from discrim.steps.select import Ranking, importance
from discrim.steps.step import TrainingData
from discrim.validation.observations import Observations

_MOST_COUNTED_FOLDS = 100


def model_tables(fit: Fit, dataset: Dataset, observations: Observations) -> dict[str, pl.DataFrame]:
    model = fit.model
    tables = {
        key: frame(each) for key, each in model.recipe.method.tables(model.rule).items() if each
    }
    for at, step in enumerate(model.steps):
        if isinstance(step, Ranking):
            ranking = frame(importance(step, fit.described) | {"fold_share": _fold_shares(fit, at)})
            if "importance" in tables:
                ranking = ranking.join(
                    tables["importance"], "variable", "left", maintain_order="left"
                )
            tables["importance"] = ranking.sort("selected", "F", descending=True, nulls_last=True)
    return tables | candidate_table(model) | _outliers(model, dataset, observations)


def candidate_table(model: Model) -> dict[str, pl.DataFrame]:
    """With a column for each option that some candidate sets."""
    if (choice := model.recipe.choice) is None:
        return {}
    records = [each.pop("options") | each for each in choice.records()]
    last = ("accuracy", "loss", "chosen")
    return {"candidates": frame(records).select(pl.exclude(last), *last)}


def _fold_shares(fit: Fit, place: int) -> Floats:
    """How often the validation's training parts select each column, by the step at `place`."""
    rows, scheme, width = fit.validatable.rows, fit.scheme, fit.described.moments.width
    recipe = fit.model.recipe
    if scheme is None:
        return np.full(width, np.nan)

    def selected(repeat: int, fold: int) -> Floats:
        part = rows.where(lambda batch: ~np.isin(scheme.assign(batch, repeat), (fold, UNUSED)))
        data = TrainingData(
            rows.with_batch(part.concatenate()) if rows.batches.resident else part, False
        )
        for step in recipe.steps[:place]:
            data = recipe.fit_step(step.for_folds(), data).transform_training(data)
        return np.isin(
            np.arange(width), vars(recipe.fit_step(recipe.steps[place], data))["columns"]
        )

    folds = islice(product(range(scheme.repeats), range(scheme.folds)), _MOST_COUNTED_FOLDS)
    return np.asarray(np.mean([selected(*each) for each in folds], axis=0))


def whereabouts(parts: Parts[Cases], first_rows: Ints | None, observed: Ints) -> pl.DataFrame:
    """Where these observations lie in the user's files, in the same order."""
    positions = observed if first_rows is None else first_rows[observed]

    def of_cases(cases: Cases) -> pl.DataFrame:
        used = np.flatnonzero(cases.used)
        here = np.flatnonzero((positions >= cases.start) & (positions < cases.start + len(used)))
        return cases.whereabouts(used[positions[here] - cases.start]).with_columns(_at=here)

    return pl.concat(parts.map(of_cases)).sort("_at").drop("_at")


def _outliers(
    model: Model, dataset: Dataset, observations: Observations
) -> dict[str, pl.DataFrame]:
    aside, schema = model.rule.outliers, model.rule.moments.schema
    if aside is None or not len(aside.positions):
        return {}
    order = np.argsort(-aside.ratios, kind="stable")
    table = whereabouts(
        dataset.cases, observations.first_rows, aside.positions[order]
    ).with_columns(
        actual=pl.Series(schema.classes).gather(aside.codes[order]),
        ratio=aside.ratios[order],
        variable=pl.Series(schema.columns).gather(aside.columns[order]),
    )
    return {"outliers": table.unique(maintain_order=True)}
