"""The table `unlabelled_classes`: each row to classify against every class, as in a forensic case.

FORDISC reports a case in this way: the classes in rank order, each with D², the posterior and the
typicality by Hotelling's F.
"""

import numpy as np
import polars as pl

from discrim.analysis.classifier import Classified, Classifier
from discrim.core import decisions
from discrim.core.arrays import Ints


def classes_in_rank_order(
    classifier: Classifier, classified: Classified, rows: Ints
) -> pl.DataFrame:
    """Return a line for each of these rows and each class, with a row's likeliest class first.

    Where the variables are too many for Hotelling's F, the model's own law stands in. A row that
    got no class has no figures.
    """
    model = classifier.model
    n_classes = model.rule.n_classes
    has_class = classified.predicted[rows] >= 0
    scores = np.where(has_class, classified.scores[:, rows], 0.0)
    posteriors = np.where(has_class & model.rule.probabilistic, decisions.posterior(scores), np.nan)
    distances = np.full((len(rows), n_classes), np.nan)
    chances = distances.copy()
    law = model.hotelling or model.typicality
    has_variables = classified.judged.shape[1] > 0  # Selection may have kept none.
    if law is not None and has_variables and has_class.any():
        distances[has_class], chances[has_class] = law.by_class(classified.judged[rows[has_class]])

    order = np.argsort(-scores.T, axis=1, kind="stable")
    ranks = np.where(has_class[:, None], np.arange(1.0, n_classes + 1), np.nan)
    figures = {"distance": distances, "posterior": posteriors.T, "typicality": chances}
    columns = [
        pl.Series("rank", ranks.ravel(), nan_to_null=True).cast(pl.Int64),
        classifier.labels("class", order.ravel()),
    ]
    for name, values in figures.items():
        in_order = np.take_along_axis(values, order, axis=1)
        columns.append(pl.Series(name, in_order.ravel(), nan_to_null=True))
    return classified.cases.whereabouts(np.repeat(rows, n_classes)).hstack(columns)
