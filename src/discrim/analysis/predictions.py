"""Every input row with its results, worked out when it is asked for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import polars as pl

from discrim.analysis.classifier import Classifier
from discrim.base import threads
from discrim.base.files import Stamp
from discrim.base.messages import Translator
from discrim.base.parts import Parts
from discrim.data.cases import Cases
from discrim.data.dataset import Dataset
from discrim.data.tables.numbers import labelled
from discrim.data.tables.reading import refuse_after_fork
from discrim.data.tables.table import Piece, unused_name
from discrim.data.tables.writing import aligned, common_schema


@dataclass(frozen=True)
class Predictions:
    """It holds a small table's cells. A large file is read again, and must not have changed."""

    classifier: Classifier
    cases: Parts[Cases]
    pieces: Sequence[Piece]
    renames: Sequence[Mapping[str, str]]  # For each piece, to the first table's spelling.
    heads: Sequence[pl.DataFrame]  # Without rows.
    unused: set[str]  # Columns with neither a name nor a value.
    stamps: Sequence[Stamp]
    labels: Mapping[str, Mapping[str, str]]  # Shown in place of codes, unless those are numbers.

    @staticmethod
    def of(dataset: Dataset, classifier: Classifier) -> Predictions:
        scan = dataset.scan
        renames, heads, encoding = [], [], dataset.coding.encoding
        numbers = set(encoding.columns).difference(encoding.levels)
        labels = {
            scan.sources[0].names.get(name, name): each
            for name, each in scan.wanted.value_labels.items()
            if name not in numbers
        }
        for at, source in enumerate(scan.sources):
            table, names = source.table, {own: name for name, own in source.names.items() if at}
            renames += [names] * len(table.pieces)
            heads += [
                labelled(head.clear().rename(names), labels)
                for head in (table.head, *table.schemas)
            ]
        unused = {
            name
            for name in dataset.table.unnamed.intersection(scan.wanted.numbers)
            if scan.kind(name) == "empty"
        }
        stamps = [stamp for source in scan.sources for stamp in source.table.stamps]
        return Predictions(
            classifier, dataset.cases, scan.pieces, renames, heads, unused, stamps, labels
        )

    def frames(self, translator: Translator) -> Iterator[pl.DataFrame]:
        """Every row but the empty ones, in order, with its own cells and then its results."""
        classifier, classes = self.classifier, self.classifier.model.rule.n_classes
        labels = self.labels  # A cluster is sent the functions below, and cannot be sent `self`.
        columns = common_schema(self.heads).items()
        schema = pl.Schema({name: dtype for name, dtype in columns if name not in self.unused})

        def of_slice(cases: Cases) -> pl.DataFrame:
            rows = np.flatnonzero(~cases.blank)
            return classifier.frame(classifier.classify(cases), rows, translator)

        def of_piece(cases: Cases, piece: Piece, names: dict[str, str]) -> pl.DataFrame:
            own = labelled(piece.load(()).rename(names), labels)
            own = aligned(own, schema).filter(~cases.blank)
            results = pl.concat(threads.parallel_map(of_slice, list(cases.slices(classes))))
            results.columns = [unused_name(name, schema) for name in results.columns]
            return own.hstack(results)

        self._check()
        with closing(self.cases):
            try:
                yield from self.cases.map(of_piece, self.pieces, self.renames)
            except Exception:
                self._check()
                raise
        self._check()

    def first(self, count: int, translator: Translator) -> pl.DataFrame:
        """The results of the first rows, after their row numbers."""
        with closing(self.cases):
            cases = next(next(iter(self.cases)).slices(self.classifier.model.rule.n_classes))
        rows = np.flatnonzero(~cases.blank)[:count]
        results = self.classifier.frame(self.classifier.classify(cases), rows, translator)
        return cases.whereabouts(rows).hstack(results)

    def _check(self) -> None:
        refuse_after_fork()
        for stamp in self.stamps:
            stamp.check()
