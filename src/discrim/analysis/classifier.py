"""Applies a model to every row of a table: classes, scores, typicality and notes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from discrim.base.messages import Translator
from discrim.core.arrays import Floats, Ints, Mask, distinct_rows
from discrim.core.canonical import Axes
from discrim.core.rows import Batch
from discrim.data.cases import Cases
from discrim.data.classes import OTHER_CLASS
from discrim.model.model import Model
from discrim.rules.typicality import Typicality
from discrim.validation.observations import GroupAssigner
from discrim.validation.scored import Scored, Validator
from discrim.validation.tally import is_doubtful

# With fewer rows than this for each candidate, chance has a large part in what is selected.
_ROWS_TO_SELECT_FROM = 10


def typicality_of(model: Model) -> Typicality | None:
    reduced = any(step.reduces for step in model.recipe.steps)
    selected = reduced and model.rule.moments.dof < _ROWS_TO_SELECT_FROM * len(model.schema.columns)
    return Typicality.of(model.rule, model.unresampled, model.tail_calibration, selected)


def _parts(X: Floats, wanted: Mask, suspects: Mask) -> Iterator[tuple[Ints | slice, bool]]:
    """The wanted rows that are complete, and those with gaps, which only `suspects` can have."""
    lacking = wanted & suspects
    lacking[lacking] = np.isnan(X[lacking]).any(axis=1)
    whole = wanted & ~lacking
    yield slice(None) if whole.all() else np.flatnonzero(whole), False
    if lacking.any():
        yield np.flatnonzero(lacking), True


@dataclass(frozen=True)
class Classified:
    """Arrays over all the rows of `cases`; −1 or NaN where a row has no result."""

    cases: Cases
    batch: Batch  # Those that are used.
    X: Floats  # The rule's own columns.
    scores: Floats  # (classes, rows)
    predicted: Ints
    atypical: Mask
    doubtful: Mask
    held_out: Sequence[Scored]  # By repeat.
    tested: Mask  # Kept out of the fit for good.

    @cached_property
    def validated(self) -> Ints:
        """The class given in the first repeat that held the row out."""
        validated, rows = np.full(len(self.cases), -1), np.flatnonzero(self.cases.used)
        for scored in reversed(self.held_out):
            validated[rows[scored.positions - self.cases.start]] = scored.predicted
        return validated

    @property
    def misclassified(self) -> Mask:
        codes = self.cases.codes
        wrong_held_out = (self.validated >= 0) & (self.validated != codes)
        return np.asarray(self.cases.used & (wrong_held_out | (self.predicted != codes)))


@dataclass(frozen=True)
class Classifier:
    model: Model
    axes: Axes | None = None
    validator: Validator | None = None
    repeats: int = 0
    holdout: bool = False  # The held-out rows took no part in the model.
    marking: GroupAssigner = field(default_factory=GroupAssigner)

    @cached_property
    def typicality(self) -> Typicality | None:
        return typicality_of(self.model)

    def classify(self, cases: Cases) -> Classified:
        X = self.model.prepare(cases.X)
        # A saved model classifies every row it can; a fit leaves alone those it set aside.
        wanted = (
            ~cases.blank if self.holdout and not self.validator else cases.used | cases.unlabelled
        )
        scores = np.full((self.model.rule.n_classes, len(cases)), np.nan)
        predicted, atypical = np.full(len(cases), -1), np.zeros(len(cases), bool)
        rule, typicality = self.model.rule, self.typicality
        # A row with nothing to go on gets no class, unless it counts towards the accuracy.
        wanted[cases.gaps] &= (cases.used | ~self._empty(cases))[cases.gaps]
        for rows, incomplete in _parts(X, wanted, cases.gaps):
            values, found = X[rows], None
            if typicality is not None:
                atypical[rows], distances = typicality.flagged(values, incomplete)
                if typicality.rule is rule and distances is not None:
                    found = rule.scores_at(distances.T)
            if found is None:
                found = (self.model.rule_for_gaps if incomplete else rule).scores(values)
            scores[:, rows], predicted[rows] = found, rule.decide(found)
        least = self.model.min_posterior
        doubtful = is_doubtful(scores, least) if least else np.zeros(len(cases), bool)
        batch = self.marking(cases.batch)
        held_out = (
            [self.validator.scored(batch, at) for at in range(self.repeats)]
            if self.validator
            else []
        )
        tested = np.zeros(len(cases), bool)
        if self.holdout:
            rows = np.flatnonzero(cases.used)
            tested[rows[held_out[0].positions - cases.start] if held_out else rows] = True
        return Classified(cases, batch, X, scores, predicted, atypical, doubtful, held_out, tested)

    def _empty(self, cases: Cases) -> Mask:
        empty = cases.gaps.copy()
        empty[empty] = np.isnan(cases.X[empty][:, self.model.needed]).all(axis=1)
        return empty

    def frame(
        self, classified: Classified, rows: Ints, translator: Translator | None
    ) -> pl.DataFrame:
        """A predictions file's columns, for these rows. Without a translator, notes are codes."""
        cases, rule, X = classified.cases, self.model.rule, classified.X[rows]
        predicted = classified.predicted[rows]
        measures, typical = np.full((len(rows), rule.n_classes), np.nan), np.full(len(rows), np.nan)
        for at, incomplete in _parts(X, predicted >= 0, cases.gaps[rows]):
            used, values = self.model.rule_for_gaps if incomplete else rule, X[at]
            measures[at] = used.posterior(values) if rule.probabilistic else used.distances(values)
            if self.typicality is not None:
                typical[at] = self.typicality.probabilities(values, incomplete)
        prefix = "posterior" if rule.probabilistic else "distance"
        numbers = {
            f"{prefix}_{label}": measures[:, at]
            for at, label in enumerate(rule.moments.schema.classes)
        }
        if (axes := self.axes) is not None:
            scores, placed = np.full((len(rows), axes.count), np.nan), predicted >= 0
            scores[placed] = rule.project(self.model.filled(X[placed]), axes)
            numbers |= {f"score_{at + 1}": scores[:, at] for at in range(axes.count)}
        roles = np.select([classified.tested, cases.used, cases.unlabelled], [1, 0, 2], 3)[rows]
        return pl.DataFrame(
            [
                self.labels("predicted", np.where(classified.doubtful[rows], -1, predicted)),
                *(
                    pl.Series(name, values, nan_to_null=True)
                    for name, values in (numbers | {"typicality": typical}).items()
                ),
                self.labels("validated", classified.validated[rows]),
                pl.Series("role", ["train", "test", "unlabelled", "excluded"]).gather(roles),
                self._notes(classified, rows, translator),
            ]
        )

    def labels(self, name: str, codes: Ints) -> pl.Series:
        classes = self.model.classes
        values = (
            classes.tolist()
            if classes.dtype.kind in "iufb"
            else self.model.rule.moments.schema.classes
        )
        return pl.Series(name, [*values, None]).gather(np.where(codes < 0, len(classes), codes))

    def _notes(
        self, classified: Classified, rows: Ints, translator: Translator | None
    ) -> pl.Series:
        cases, placed = classified.cases, classified.predicted >= 0
        unfitted = np.zeros(len(cases), bool)
        for scored in classified.held_out:
            unfitted[
                np.flatnonzero(cases.used)[scored.positions[scored.unfitted] - cases.start]
            ] = True
        needed, lacking = self.model.needed, cases.gaps.copy()
        lacking[lacking] = np.isnan(cases.X[lacking][:, needed]).any(axis=1)
        flags = {
            "other_class": cases.codes == OTHER_CLASS,
            "incomplete": (cases.codes >= 0) & cases.incomplete,
            "zero_weight": (cases.codes >= 0) & ~cases.incomplete & ~cases.used,
            "partial": placed & lacking,
            "unclassified": cases.unlabelled & ~placed,
            "atypical": classified.atypical,
            "undecided": classified.doubtful,
            "unfitted": unfitted,
        }
        table = np.array([flag[rows] for flag in flags.values()]).T
        noted = np.flatnonzero(table.any(axis=1))
        gaps = np.isnan(cases.X[rows[noted]]) & needed
        patterns, places = distinct_rows(np.hstack([table[noted], gaps]))
        texts: list[str | None] = [None]
        for pattern in patterns:
            codes = [code for code, raised in zip(flags, pattern, strict=False) if raised]
            columns = self.model.schema.of(np.flatnonzero(pattern[len(flags) :]))
            sentences = (
                codes
                if translator is None
                else [translator(f"notice.row_{code}") for code in codes]
            )
            if translator is not None and columns:
                sentences.append(translator("notice.row_lacks", columns=columns))
            texts.append(
                ("; " if translator is None else translator("report.semicolon")).join(sentences)
            )
        chosen = np.zeros(len(rows), np.intp)
        chosen[noted] = places + 1
        return pl.Series("note", texts, pl.String).gather(chosen)
