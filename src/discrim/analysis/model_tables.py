"""The tables that belong to one method or step, or to an automatic choice."""

from __future__ import annotations

import math

import numpy as np
import polars as pl

from discrim.analysis.fitting import Fit
from discrim.analysis.tables.grid import frame
from discrim.base.parts import Parts
from discrim.base.progress import tracked
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.folds import Fold, over_folds
from discrim.data.cases import Cases
from discrim.data.dataset import Dataset
from discrim.model.model import Model
from discrim.steps.select import Ranking, importance
from discrim.steps.step import TrainingData

# The selection is repeated in at most so many folds. A judgement: it gives a share to the nearest
# per cent, and spares leave-one-out a further selection for every row.
_MOST_COUNTED_FOLDS = 100


def model_tables(fit: Fit, dataset: Dataset) -> dict[str, pl.DataFrame]:
    """Return the method's own tables, and those of a ranking, a choice and outliers, if any."""
    model = fit.model
    method_tables = model.recipe.method.tables(model.rule)
    tables = {key: frame(content) for key, content in method_tables.items() if content}
    for step_index, step in enumerate(model.steps):
        if isinstance(step, Ranking):
            tables["importance"] = _ranking_table(fit, step, step_index, tables.get("importance"))
    return tables | candidate_table(model) | _outlier_table(fit, dataset)


def _ranking_table(
    fit: Fit, ranking: Ranking, step_index: int, method_importance: pl.DataFrame | None
) -> pl.DataFrame:
    """Return a row for each ranked variable, with the selected ones first.

    The method's own table of importance, if it has one, adds its columns for those.
    """
    columns = importance(ranking, fit.before_selection)
    table = frame(columns | {"fold_share": _fold_shares(fit, step_index)})
    if method_importance is not None:
        table = table.join(method_importance, "variable", "left", maintain_order="left")
    return table.sort("selected", "F", descending=True, nulls_last=True)


def _fold_shares(fit: Fit, step_index: int) -> Floats:
    """Return the share of the validation's folds that select each column, shape (n_features,).

    The steps are refitted in each fold, up to the ranking at `step_index`. Without validation the
    shares are NaN.
    """
    n_features = fit.before_selection.moments.width
    scheme = fit.scheme
    if scheme is None:
        return np.full(n_features, np.nan)
    recipe = fit.model.recipe

    def select_without(fold: Fold) -> Mask:
        data = TrainingData(fold.training_rows(fit.validatable.rows), per_class_covariance=False)
        for step in recipe.steps[:step_index]:
            data = recipe.fit_step(step.for_folds(), data).transform_training(data)
        fitted = recipe.fit_step(recipe.steps[step_index], data)
        assert isinstance(fitted, Ranking)
        return np.isin(np.arange(n_features), fitted.columns)

    selections: list[Mask] = []
    n_repeats = min(scheme.repeats, math.ceil(_MOST_COUNTED_FOLDS / scheme.folds))
    for repeat in tracked(range(n_repeats), n_repeats):
        n_folds = min(scheme.folds, _MOST_COUNTED_FOLDS - len(selections))
        selections += over_folds(select_without, scheme.division(repeat), range(n_folds))
    return np.asarray(np.mean(selections, axis=0))


def candidate_table(model: Model) -> dict[str, pl.DataFrame]:
    """Return the table of the candidates in an automatic choice, if the model made one.

    It has a column for each option that some candidate sets.
    """
    choice = model.recipe.choice
    if choice is None:
        return {}
    records = []
    for record in choice.records():
        options = record.pop("options")
        records.append(options | record)
    last_columns = ("accuracy", "loss", "chosen")
    return {"candidates": frame(records).select(pl.exclude(last_columns), *last_columns)}


def _outlier_table(fit: Fit, dataset: Dataset) -> dict[str, pl.DataFrame]:
    """Return the table of the rows that a robust fit left out, the most outlying first."""
    outliers = fit.model.rule.outliers
    if outliers is None or not len(outliers.positions):
        return {}
    schema = fit.model.rule.moments.schema
    order = np.argsort(-outliers.ratios, kind="stable")
    places = locate_observations(
        dataset.cases, fit.observations.first_rows, outliers.positions[order]
    )
    table = places.with_columns(
        actual=pl.Series(schema.classes).gather(outliers.codes[order]),
        ratio=outliers.ratios[order],
        variable=pl.Series(schema.columns).gather(outliers.columns[order]),
    )
    # A count that was written out as several observations is listed once.
    return {"outliers": table.unique(maintain_order=True)}


def locate_observations(
    pieces: Parts[Cases], first_rows: Ints | None, positions: Ints
) -> pl.DataFrame:
    """Return where some observations lie in the user's files, a row for each, in the same order.

    Parameters
    ----------
    pieces : Parts of Cases
        The table, which is read once more.
    first_rows : ndarray of shape (n_observations,) or None
        The first of the table's used rows that each observation stands for. None if observations
        and used rows match one for one.
    positions : ndarray of shape (n_samples,)
        The positions of the wanted observations.
    """
    if first_rows is not None:
        positions = first_rows[positions]

    def locate_in(cases: Cases) -> pl.DataFrame:
        used_rows = np.flatnonzero(cases.used)
        offsets = positions - cases.start
        in_piece = np.flatnonzero((offsets >= 0) & (offsets < len(used_rows)))
        return cases.whereabouts(used_rows[offsets[in_piece]]).with_columns(_order=in_piece)

    return pl.concat(pieces.map(locate_in)).sort("_order").drop("_order")
