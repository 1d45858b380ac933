"""The one pass that scores every row, and what is kept from it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from discrim.analysis.attendance import LISTED_ROWS
from discrim.analysis.cases import Cases
from discrim.analysis.classifier import Classified, Classifier
from discrim.analysis.dataset import Dataset
from discrim.core import parallel
from discrim.core.arrays import Ints
from discrim.core.cluster import ClusterParts
from discrim.evaluation.scored import Scored
from discrim.evaluation.tally import Tallier, Tally, merge_all
from discrim.messages import Voice
from discrim.tables.table import Piece, unused_name
from discrim.tables.writing import aligned, common_schema

_LISTED_CELLS = 50_000


@dataclass(frozen=True)
class Findings:
    tallies: Sequence[Tally]  # For the model's own scores, then for each repeat of the validation.
    counts: Counter[str]
    listed: Mapping[str, pl.DataFrame]  # The first misclassified, unlabelled and atypical rows.

    def merge(self, other: Findings) -> Findings:
        listed = dict(self.listed)
        for key, rows in other.listed.items():
            listed[key] = (
                pl.concat([listed[key], rows]).head(_most_listed(len(self.tallies[0].confusion)))
                if key in listed
                else rows
            )
        return Findings(merge_all(self.tallies, other.tallies), self.counts + other.counts, listed)


def _most_listed(classes: int) -> int:
    return min(LISTED_ROWS, _LISTED_CELLS // classes)


def examine(dataset: Dataset, classifier: Classifier, tallier: Tallier) -> Findings:
    classes = classifier.model.rule.n_classes
    # Once a list is full, later rows need not be described. A cluster's workers keep no order.
    shared: Counter[str] | None = None if isinstance(dataset.cases, ClusterParts) else Counter()

    def of_slice(filled: Counter[str], cases: Cases) -> Findings:
        classified = classifier.classify(cases)
        batch, used = cases.batch, np.flatnonzero(cases.used)
        scores = classified.scores if len(used) == len(cases) else classified.scores[:, used]
        own = Scored.of(batch, scores, classified.predicted[used], np.zeros(len(used), bool))
        if classifier.holdout and classified.held_out:
            own = own.take(~classified.tested[used])
        flagged = {
            "misclassified": classified.misclassified,
            "unlabelled": cases.unlabelled,
            "atypical": classified.atypical,
        }
        listed = {
            key: _described(classifier, classified, np.flatnonzero(rows)[: _most_listed(classes)])
            for key, rows in flagged.items()
            if rows.any() and filled[key] < _most_listed(classes)
        }
        placed = classified.predicted >= 0
        flagged |= {
            "undecided": classified.doubtful,
            "unclassified": cases.unlabelled & ~placed,
            "placed": placed,
            "partial": placed & cases.incomplete & cases.unlabelled,
        }
        counts = Counter({key: int(rows.sum()) for key, rows in flagged.items()})
        return Findings([tallier(each) for each in (own, *classified.held_out)], counts, listed)

    def of_piece(cases: Cases) -> Findings:
        running: list[Findings] = []
        filled = Counter[str]() if shared is None else shared

        def take(found: Findings) -> None:
            filled.update({key: found.counts[key] for key in found.listed})
            running[:] = [running[0].merge(found) if running else found]

        parallel.each(partial(of_slice, filled), list(cases.slices(classes)), take)
        return running[0]

    return dataset.cases.map(of_piece).reduce(Findings.merge)


def _described(classifier: Classifier, classified: Classified, rows: Ints) -> pl.DataFrame:
    cases = classified.cases
    actual = classifier.labels("actual", cases.codes[rows])
    return (
        cases.whereabouts(rows)
        .with_columns(actual)
        .hstack(classifier.frame(classified, rows, None))
    )


def prediction_frames(
    dataset: Dataset, classifier: Classifier, voice: Voice
) -> Iterator[pl.DataFrame]:
    """Every input row but the empty ones, in order, with its own cells and then its results."""
    survey, classes = dataset.survey, classifier.model.rule.n_classes
    tables = [source.table for source in survey.sources]
    # A later table's columns take the first table's spelling.
    renames = [
        {own: name for name, own in source.names.items() if at}
        for at, source in enumerate(survey.sources)
    ]
    heads = [
        head.rename(names)
        for table, names in zip(tables, renames, strict=True)
        for head in (table.head, *table.schemas)
    ]
    unused = {
        name
        for name in tables[0].unnamed
        if name in set(survey.wanted.numbers) and survey.kind(name) == "empty"
    }
    schema = pl.Schema(
        {name: dtype for name, dtype in common_schema(heads).items() if name not in unused}
    )

    def of_slice(cases: Cases) -> pl.DataFrame:
        return classifier.frame(classifier.classify(cases), np.flatnonzero(~cases.blank), voice)

    def of_piece(cases: Cases, piece: Piece, names: dict[str, str]) -> pl.DataFrame:
        own = aligned(piece.cut.load(()).rename(names), schema).filter(~cases.blank)
        results = pl.concat(parallel.gathered(of_slice, list(cases.slices(classes))))
        results.columns = [unused_name(name, schema) for name in results.columns]
        return own.hstack(results)

    names = [each for table, each in zip(tables, renames, strict=True) for _ in table.pieces]
    return iter(dataset.cases.map(of_piece, survey.pieces, names))
