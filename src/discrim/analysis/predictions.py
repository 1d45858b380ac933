"""The predictions file: every row of the user's table, with its own cells and then its results.

Nothing is worked out until it is asked for, and then one piece of the table at a time.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import polars as pl

from discrim.analysis.classifier import Classifier
from discrim.base import threads
from discrim.base.files import PathLike, Stamp
from discrim.base.forks import refuse_after_fork
from discrim.base.messages import Translator
from discrim.base.parts import Parts
from discrim.data.cases import Cases
from discrim.data.dataset import Dataset
from discrim.data.tables.numbers import labelled
from discrim.data.tables.table import Piece, unused_name
from discrim.data.tables.writing import aligned, common_schema, write_rows


@dataclass(frozen=True, kw_only=True)
class Predictions:
    """All that is needed to give every row its results.

    A small table's cells are held in memory. A large file is read again, and must not have changed.

    Attributes
    ----------
    classifier : Classifier
    cases : Parts of Cases
        The rows as the model sees them, with one part for each of the `pieces`.
    pieces : sequence of Piece
        The rows as the user wrote them: those of the first table, and then of any test table.
    renames : sequence of mappings
        For each piece, from its own spelling of a column's name to the first table's.
    heads : sequence of frames
        Frames with no rows, which together have every column and type that the pieces have.
    empty_columns : set of str
        The columns with neither a name nor a value, which are not written.
    stamps : sequence of Stamp
        What the files were like when they were first read.
    value_labels : mapping
        For each column whose codes were not used as numbers, the labels to write in their place.
    plain_numbers : set of str
        The columns whose cells were all found to be plain numbers when they were first read.
    """

    classifier: Classifier
    cases: Parts[Cases]
    pieces: Sequence[Piece]
    renames: Sequence[Mapping[str, str]]
    heads: Sequence[pl.DataFrame]
    empty_columns: set[str]
    stamps: Sequence[Stamp]
    value_labels: Mapping[str, Mapping[str, str]]
    plain_numbers: set[str]

    @staticmethod
    def of(dataset: Dataset, classifier: Classifier) -> Predictions:
        """Return the predictions for the dataset's tables, without working any out yet."""
        scan = dataset.scan
        value_labels = _value_labels(dataset)
        renames = []
        heads = []
        for index, source in enumerate(scan.sources):
            table = source.table
            rename = {}
            if index > 0:
                rename = {spelling: name for name, spelling in source.names.items()}
            renames += [rename] * len(table.pieces)
            for head in (table.head, *table.schemas):
                heads.append(labelled(head.clear().rename(rename), value_labels))
        unnamed = dataset.table.unnamed.intersection(scan.wanted.numbers)
        spellings = scan.sources[0].names
        plain_numbers = {spellings[name] for name in scan.plain_numbers() if name in spellings}
        return Predictions(
            classifier=classifier,
            cases=dataset.cases,
            pieces=scan.pieces,
            renames=renames,
            heads=heads,
            empty_columns={name for name in unnamed if scan.kind(name) == "empty"},
            stamps=[stamp for source in scan.sources for stamp in source.table.stamps],
            value_labels=value_labels,
            plain_numbers=plain_numbers.difference(value_labels),
        )

    def write(self, path: PathLike, translator: Translator) -> None:
        """Write the `frames` as one file, in the form that its ending names."""
        write_rows(self.frames(translator), path, self.plain_numbers)

    def frames(self, translator: Translator) -> Iterator[pl.DataFrame]:
        """Yield a frame for each piece, in order, with all its rows but the blank ones.

        The frames have the same columns: the user's, and then the results. A result whose name
        the user's table has taken is given another.
        """
        # A cluster is sent the functions below, and cannot be sent `self`.
        classifier = self.classifier
        value_labels = self.value_labels
        columns = common_schema(self.heads).items()
        schema = pl.Schema(
            {name: dtype for name, dtype in columns if name not in self.empty_columns}
        )

        def results_of(cases: Cases) -> pl.DataFrame:
            rows = np.flatnonzero(~cases.blank)
            classified = classifier.classify(cases, with_typicality=True)
            return classifier.frame(classified, rows, translator)

        def frame_of(cases: Cases, piece: Piece, rename: dict[str, str]) -> pl.DataFrame:
            cells = labelled(piece.load(()).rename(rename), value_labels)
            cells = aligned(cells, schema)
            if cases.blank.any():
                cells = cells.filter(~cases.blank)
            slices = list(cases.slices(classifier.model.rule.n_classes))
            results = pl.concat(threads.parallel_map(results_of, slices))
            results.columns = [unused_name(name, schema) for name in results.columns]
            return cells.hstack(results)

        self._check_can_read_again()
        with closing(self.cases):
            try:
                yield from self.cases.map(frame_of, self.pieces, self.renames)
            except Exception:
                # If a file has changed, say that, and not whatever it led to.
                self._check_can_read_again()
                raise
        self._check_can_read_again()

    def first(self, count: int, translator: Translator) -> pl.DataFrame:
        """Return the row numbers and results of up to `count` first rows, without their cells."""
        with closing(self.cases):
            first_piece = next(iter(self.cases))
            cases = next(first_piece.slices(self.classifier.model.rule.n_classes))
        rows = np.flatnonzero(~cases.blank)[:count]
        results = self.classifier.frame(self.classifier.classify(cases), rows, translator)
        return cases.whereabouts(rows).hstack(results)

    def _check_can_read_again(self) -> None:
        """Raise `DiscrimError` if a file has changed, or if this process is a fork."""
        refuse_after_fork()
        for stamp in self.stamps:
            stamp.check()


def _value_labels(dataset: Dataset) -> dict[str, Mapping[str, str]]:
    """Return the value labels of each column that has some, unless it was used as a number."""
    encoding = dataset.coding.encoding
    numeric_columns = set(encoding.columns).difference(encoding.levels)
    spellings = dataset.scan.sources[0].names
    return {
        spellings.get(name, name): labels
        for name, labels in dataset.scan.wanted.value_labels.items()
        if name not in numeric_columns
    }
