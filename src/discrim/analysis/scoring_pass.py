"""The one pass that scores every row, and what is kept from it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from discrim.analysis.casewise import MOST_CASEWISE_ROWS, Casewise
from discrim.analysis.classifier import Classified, Classifier
from discrim.base import threads
from discrim.core.arrays import Ints
from discrim.data.cases import Cases
from discrim.data.dataset import Dataset
from discrim.data.row_counts import LISTED_ROWS
from discrim.model.model import Model
from discrim.validation.observations import Observations
from discrim.validation.scored import Scored
from discrim.validation.tally import Tallier, Tally, merge_all

_LISTED_CELLS = 50_000
_LISTS = ("misclassified_test", "misclassified", "unlabelled", "atypical")


@dataclass(frozen=True)
class ScoringPass:
    tallies: Sequence[Tally]  # For the model's own scores, then for each repeat of the validation.
    counts: Counter[str]
    listed: Mapping[str, pl.DataFrame]  # The first misclassified, unlabelled and atypical rows.
    most_listed: Mapping[str, int]

    def merge(self, other: ScoringPass) -> ScoringPass:
        listed = dict(self.listed)
        for key, rows in other.listed.items():
            listed[key] = (
                pl.concat([listed[key], rows]).head(self.most_listed[key])
                if key in listed
                else rows
            )
        return ScoringPass(
            merge_all(self.tallies, other.tallies),
            self.counts + other.counts,
            listed,
            self.most_listed,
        )


def score_all(
    dataset: Dataset, classifier: Classifier, tallier: Tallier, casewise: Casewise | None = None
) -> ScoringPass:
    classes = classifier.model.rule.n_classes
    most = dict.fromkeys(_LISTS, min(LISTED_ROWS, _LISTED_CELLS // classes))
    most["casewise"] = MOST_CASEWISE_ROWS
    # Once a list is full, later rows need not be described. A cluster's workers keep no order.
    shared: Counter[str] | None = Counter() if dataset.cases.ordered else None

    def of_slice(filled: Counter[str], cases: Cases) -> ScoringPass:
        classified = classifier.classify(cases)
        batch, used = classified.batch, np.flatnonzero(cases.used)
        scores = classified.scores if len(used) == len(cases) else classified.scores[:, used]
        own = Scored.of(batch, scores, classified.predicted[used], np.zeros(len(used), bool))
        if classifier.holdout and classified.held_out:
            own = own.take(~classified.tested[used])
        wrong = classified.misclassified
        flagged = {
            "misclassified_test": wrong & classified.tested,
            "misclassified": wrong & ~classified.tested,
            "unlabelled": cases.unlabelled,
            "atypical": classified.atypical,
        }
        listed = {
            key: _described(classifier, classified, np.flatnonzero(rows)[: most[key]])
            for key, rows in flagged.items()
            if rows.any() and filled[key] < most[key]
        }
        if casewise and filled["casewise"] < MOST_CASEWISE_ROWS:
            flagged["casewise"] = casewise.wanted(classified)
            if len(rows := np.flatnonzero(flagged["casewise"])[:MOST_CASEWISE_ROWS]):
                listed["casewise"] = casewise.frame(classified, rows)
        placed = classified.predicted >= 0
        flagged |= {
            "undecided": classified.doubtful,
            "unclassified": cases.unlabelled & ~placed,
            "placed": placed,
            "partial": placed & cases.gaps & cases.unlabelled,
        }
        counts = Counter({key: int(rows.sum()) for key, rows in flagged.items()})
        return ScoringPass(
            [tallier(each) for each in (own, *classified.held_out)], counts, listed, most
        )

    def of_piece(cases: Cases) -> ScoringPass:
        running: list[ScoringPass] = []
        filled = Counter[str]() if shared is None else shared

        def take(found: ScoringPass) -> None:
            filled.update({key: found.counts[key] for key in found.listed})
            running[:] = [running[0].merge(found) if running else found]

        threads.each(partial(of_slice, filled), list(cases.slices(classes)), take)
        return running[0]

    return _test_rows_first(dataset.cases.map(of_piece).reduce(ScoringPass.merge))


def _test_rows_first(scoring: ScoringPass) -> ScoringPass:
    """They come last in the data, where the training rows' errors would crowd them out."""
    listed, counts = dict(scoring.listed), scoring.counts.copy()
    if parts := [listed.pop(key) for key in _LISTS[:2] if key in listed]:
        listed = {"misclassified": pl.concat(parts)} | listed
    counts["misclassified"] += counts.pop("misclassified_test", 0)
    return replace(scoring, listed=listed, counts=counts)


def _described(classifier: Classifier, classified: Classified, rows: Ints) -> pl.DataFrame:
    cases = classified.cases
    actual = classifier.labels("actual", cases.codes[rows])
    return (
        cases.whereabouts(rows)
        .with_columns(actual)
        .hstack(classifier.frame(classified, rows, None))
    )


def with_observations_tallied(
    scoring: ScoringPass,
    observations: Observations,
    model: Model,
    held_out: Sequence[Scored],
    holdout: bool,
    tallier: Tallier,
) -> ScoringPass:
    """Where the observations are not the rows one for one, it is they that count."""
    own = Scored.by(model, observations.rows.concatenate())
    if holdout and held_out:
        own = own.take(~np.isin(own.positions, held_out[0].positions))
    return replace(scoring, tallies=[tallier(each) for each in (own, *held_out)])
