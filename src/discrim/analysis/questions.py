"""Fits each reading of a doubtful table, and asks the user if the result depends on it.

This is the second half of the policy in `data.doubts`. Every reading is fitted with the default
linear rule, whatever the request's method, on a bounded sample of the rows and columns.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import islice, product

import numpy as np
import polars as pl
from scipy.special import betainc

from discrim.base.messages import DiscrimError, Message, Setting
from discrim.base.questions import Answer, Question
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.kernels.summing import class_residuals
from discrim.core.rows import Batch, Rows, Schema
from discrim.core.sampling import class_chances, drawn
from discrim.data.cases import Cases
from discrim.data.dataset import MOST_DROPPED_SHARE, Dataset
from discrim.data.doubts import Doubt, Reading, Trial
from discrim.data.grouping import Groups
from discrim.data.tables.cells import Cells
from discrim.data.tables.keys import Key
from discrim.model.recipe import Recipe
from discrim.request.options import Request
from discrim.validation.schemes import Plan
from discrim.validation.validatable import ValidatableModel

# The size of a trial. On so many rows, the standard error of an accuracy is about one point.
_MOST_ROWS = 2000
_LEAST_ROWS_PER_CLASS = 5
# So many of the columns in each doubt, and so many of the others.
_MOST_COLUMNS = 100
# The other doubts are tried again under so many sets of answers, which is all for three questions.
_MOST_SETS_OF_ANSWERS = 8

# A difference is beyond its noise at this level, which is so many standard errors.
_NOISE_LEVEL = 0.01
_NOISE_ERRORS = 2.58
# A real gain of so much accuracy is asked about even where the standard error is greater.
_NOTABLE_GAIN = 0.05

_NO_PREDICTION = -1


@dataclass(frozen=True)
class _Result:
    """What the linear rule makes of one reading. Each array has shape (n_rows,)."""

    codes: Ints  # The rows' classes under this reading.
    weights: Floats  # A row's weight if it was validated, and otherwise 0.
    predicted: Ints  # The class given while held out or, for a row to classify, by the whole fit.

    @property
    def accuracy(self) -> float:
        return float(np.average(self.predicted == self.codes, weights=self.weights))

    @property
    def influence(self) -> Floats:
        """Each row's part in the error of `accuracy`, for each unit of its weight."""
        deviations = (self.predicted == self.codes) - self.accuracy
        return np.asarray(deviations * (self.weights > 0) / self.weights.sum())


def settle_doubts(dataset: Dataset, request: Request) -> Dataset:
    """Return the dataset with a notice for each doubt, or raise all the questions that matter."""
    if not dataset.doubts:
        return dataset
    as_read = _trial(dataset, request)
    classes = dataset.rows.schema.classes
    asked = _doubts_that_matter(dataset.doubts, as_read, dataset)
    if not asked:
        notices = [doubt.notice for doubt in dataset.doubts]
        return replace(dataset, remarks=[*dataset.remarks, *notices])

    # An answer may uncover a doubt that made no difference before, which is asked now and not next.
    answers = product(*(doubt.readings for doubt in asked))
    for readings in islice(answers, 1, _MOST_SETS_OF_ANSWERS):
        answered = reduce(lambda trial, reading: reading.apply(trial), readings, as_read)
        unasked = [doubt for doubt in dataset.doubts if doubt not in asked]
        asked += _doubts_that_matter(unasked, answered, dataset)

    questions = []
    for doubt in dataset.doubts:
        if doubt in asked:
            trials = [_as_answered(as_read, doubt, reading, dataset) for reading in doubt.readings]
            questions.append(_question(doubt, [_fit(trial, classes) for trial in trials]))
    raise _error(questions)


def _doubts_that_matter(doubts: Sequence[Doubt], trial: Trial, dataset: Dataset) -> list[Doubt]:
    """Return the doubts on which the result depends, if all else is read as in `trial`."""
    classes = dataset.rows.schema.classes
    usual_result = _fit(trial, classes) if doubts else None
    found = []
    for doubt in doubts:
        base = trial
        cautious_result = usual_result
        if _grouping_column(dataset) in doubt.columns:
            # The groups go if the column is measured. They would make any such column matter.
            base = replace(trial, groups=None)
            cautious_result = _fit(base, classes)
        trials = [reading.apply(base) for reading in doubt.readings]
        # Left with no other predictor, the dataset has taken in the columns that are in doubt.
        has_no_cautious_reading = trials[0].features.keys() != base.features.keys()
        results = [cautious_result, *(_fit(other, classes) for other in trials[1:])]
        if has_no_cautious_reading or _matters(doubt, trials, results):
            found.append(doubt)
    return found


def _grouping_column(dataset: Dataset) -> str | None:
    """Return the column in which specimens were found unasked, if any were."""
    specimens = dataset.grouping.specimens
    return specimens.key.column if specimens else None


def _as_answered(as_read: Trial, doubt: Doubt, reading: Reading, dataset: Dataset) -> Trial:
    """Return the trial of a reading, with the groups that its options will leave or make."""
    trial = reading.apply(as_read)
    if "numeric" in reading.options and _grouping_column(dataset) in doubt.columns:
        return replace(trial, groups=None)
    # Once it is named as the identifier, any column whose rows are alike marks specimens.
    grouping = dataset.grouping
    alike = [found.key for found in (grouping.specimens, *grouping.sites) if found]
    for key in alike:
        if key.is_number and key.column == reading.options.get("id"):
            as_identifier = Key(key.column, is_identifier=True)
            cells = pl.Series(trial.cells[key.column]).cast(pl.Int64, strict=False)
            groups = Groups.of(as_identifier, as_identifier.values(cells), trial.codes, None)
            return replace(trial, groups=groups.groups)
    return trial


# The sample


def _trial(dataset: Dataset, request: Request) -> Trial:
    """Return a sample of the training rows and the rows to classify, as the table was read."""
    scan = dataset.scan
    doubted = dict.fromkeys(column for doubt in dataset.doubts for column in doubt.columns)
    number_indices = {name: index for index, name in enumerate(scan.wanted.numbers)}
    tried = {column for doubt in dataset.doubts for column in _spread(doubt.columns)}
    cell_names = [name for name in doubted if name in tried and name in number_indices]
    names = dataset.rows.schema.columns
    kept = {*cell_names, *_spread([name for name in names if name not in doubted])}
    features = [index for index, name in enumerate(names) if name in kept]

    # The rows to classify are a stratum of their own, which their negative codes index.
    sizes = dataset.row_counts.labelled
    most = max(_MOST_ROWS, _LEAST_ROWS_PER_CLASS * len(sizes))
    unlabelled_chance = _MOST_ROWS / max(dataset.row_counts.counts["unlabelled"], 1)
    chances = np.append(np.full(len(sizes), most / sizes.sum()), unlabelled_chance)
    # A rare class keeps enough rows to be fitted.
    chances[:-1] = np.maximum(
        chances[:-1], class_chances(sizes, _LEAST_ROWS_PER_CLASS * len(sizes))
    )

    def pick_cases(cases: Cases, start: int) -> tuple[Ints, Batch]:
        is_drawn = drawn(start + np.arange(len(cases)), chances[cases.codes.clip(-1)], 0)
        rows = np.flatnonzero(is_drawn & (_may_train(cases) | cases.unlabelled))
        batch = Batch(cases.X, cases.codes, cases.weights, cases.groups).take(rows)
        return rows, replace(batch, X=batch.X[:, features])

    piece_rows = np.array([counts.rows for counts in scan.piece_counts])
    starts = (piece_rows.cumsum() - piece_rows).tolist()
    rows, batches = zip(*dataset.cases.map(pick_cases, starts).collect(), strict=True)
    batch = Batch.joined(batches)

    cell_indices = [number_indices[name] for name in cell_names]

    def pick_cells(cells: Cells, picked: Ints) -> Floats:
        return np.asarray(cells.values[np.ix_(picked, np.array(cell_indices, np.intp))])

    values = np.concatenate(scan.cells.map(pick_cells, rows).collect())
    predictors = {names[index]: batch.X[:, at] for at, index in enumerate(features)}
    # A predictor's own cells already have as gaps the codes that are known to be gaps.
    cells = {name: predictors.get(name, values[:, at]) for at, name in enumerate(cell_names)}
    return Trial(
        features=predictors,
        cells=cells,
        codes=batch.codes.astype(np.intp),
        weights=batch.weights,
        groups=batch.groups,
        missing=request.preprocessing.get("missing") or ("drop" if request.convention else None),
    )


def _may_train(cases: Cases) -> Mask:
    """Return the mask of the used rows that are not set aside for testing."""
    return cases.used if cases.test is None else np.asarray(cases.used & ~cases.test)


def _spread(columns: Sequence[str]) -> Sequence[str]:
    """Return at most `_MOST_COLUMNS` of the columns, taken at even steps."""
    return columns[:: len(columns) // (_MOST_COLUMNS + 1) + 1]


# Fitting a reading


def _fit(trial: Trial, classes: Sequence[str]) -> _Result | None:
    """Return the default linear rule's result for one reading, or None if it cannot be fitted."""
    weights = np.ones(len(trial.codes)) if trial.weights is None else trial.weights
    trains = trial.codes >= 0
    if not trial.features:  # Every row then goes to the largest class.
        largest = np.bincount(trial.codes[trains], weights[trains]).argmax()
        return _Result(trial.codes, np.where(trains, weights, 0), np.full(len(weights), largest))

    X = np.column_stack(list(trial.features.values()))
    is_gap = ~np.isfinite(X)
    X[is_gap] = np.nan
    has_gap = np.asarray(is_gap.any(axis=1))
    has_value = ~is_gap.all(axis=1)
    missing = trial.missing
    if missing is None:
        missing = "drop" if has_gap[trains].mean() <= MOST_DROPPED_SHARE else "estimate"
    trains &= ~has_gap if missing == "drop" else has_value
    present, codes = np.unique(trial.codes[trains], return_inverse=True)
    if len(present) < 2:
        return None
    if (weights[trains] % 1).any():  # The scale of such weights means nothing.
        weights = weights / weights[trains].mean()

    groups = None
    if trial.groups is not None:
        _, groups = np.unique(trial.groups[trains], return_inverse=True)
    batch = Batch(X[trains], codes, None if trial.weights is None else weights[trains], groups)
    schema = Schema(list(trial.features), [classes[code] for code in present])
    rows = Rows.of(batch, schema)
    steps = {"missing": missing} if has_gap[trains].any() else {}
    to_classify = (trial.codes < 0) & has_value
    predicted = np.full(len(X), _NO_PREDICTION)
    try:
        fitted = ValidatableModel.fit(Recipe.of("linear", {}, steps, schema.classes), rows)
        scheme = Plan().scheme(rows, fitted.has_closed_form, grouped=groups is not None)
        predicted[trains] = present[fitted.stored_scores(scheme).repeats[0].predicted]
        if to_classify.any():
            model = fitted.model
            predicted[to_classify] = present[model.rule.decide(model.scores(X[to_classify]))]
    except DiscrimError:
        return None
    return _Result(trial.codes, np.where(trains, weights, 0), predicted)


# Comparing the readings


def _matters(doubt: Doubt, trials: Sequence[Trial], results: Sequence[_Result | None]) -> bool:
    """Tell whether any reading gives another result than the cautious one, which comes first."""
    cautious, *others = results
    if cautious is None:
        return any(others)
    if doubt.class_code is not None and _is_recognized(cautious, doubt.class_code):
        return False
    if doubt.kind == "identifier" and _adds_to_accuracy(trials[1], doubt.columns[0], *results):
        return True
    # A reading that cannot be fitted at all has another result too.
    return any(other is None or _differ(cautious, other) for other in others)


def _differ(first: _Result, second: _Result) -> bool:
    """Tell whether a row to classify gets another class, or the accuracies differ beyond noise.

    The rows are paired, so the standard error is McNemar's where both readings validate the same
    ones. A difference within the accuracy's own standard error is too small to ask about.
    """
    to_classify = (first.codes < 0) & (second.codes < 0)
    if (first.predicted != second.predicted)[to_classify].any():
        return True
    weights = np.maximum(first.weights, second.weights)
    paired_error = np.sqrt(weights @ (first.influence - second.influence) ** 2)
    own_error = np.sqrt(weights @ first.influence**2)
    noise = max(_NOISE_ERRORS * paired_error, own_error)
    return bool(abs(first.accuracy - second.accuracy) > noise)


def _adds_to_accuracy(
    trial: Trial, column: str, without: _Result | None, with_it: _Result | None
) -> bool:
    """Tell whether a column raises the accuracy, and its F to enter shows that this is no chance.

    On a few dozen rows, counts of errors cannot tell even twenty points from noise, and a real
    measurement would be lost unasked. The F test is far keener.
    """
    if without is None or with_it is None or column not in trial.features:
        return False
    own_error = float(np.sqrt(without.weights @ without.influence**2))
    if with_it.accuracy - without.accuracy <= min(own_error, _NOTABLE_GAIN):
        return False
    rows = (with_it.weights > 0) & np.isfinite(trial.features[column])
    others = [values[rows] for name, values in trial.features.items() if name != column]
    complete = [values for values in others if np.isfinite(values).all()]
    if len(complete) > rows.sum() / 2:  # They would leave too few degrees of freedom.
        complete = []
    X = np.column_stack([*complete, trial.features[column][rows]])
    return _p_to_enter_last(X, trial.codes[rows]) < _NOISE_LEVEL


def _p_to_enter_last(X: Floats, codes: Ints) -> float:
    """Return the p-value of the last column's F to enter, by an analysis of covariance."""
    _, codes = np.unique(codes, return_inverse=True)
    unexplained = []
    for centred in (X - X.mean(axis=0), class_residuals(X, codes)):
        slopes, *_ = np.linalg.lstsq(centred[:, :-1], centred[:, -1], rcond=None)
        unexplained.append(np.square(centred[:, -1] - centred[:, :-1] @ slopes).sum())
    total, within = unexplained
    between_dof = codes.max()
    within_dof = len(X) - between_dof - X.shape[1]
    if within_dof <= 0 or total == 0:
        return 1.0
    # The partial Wilks' lambda has a beta distribution.
    return float(betainc(within_dof / 2, between_dof / 2, min(within / total, 1.0)))


def _is_recognized(result: _Result, class_code: int) -> bool:
    """Tell whether the rule finds a class's held-out rows more often than chance would.

    Rows of unknown class would be a mixture of the other classes. If these are not, their values
    contradict their label, which is then no sign.
    """
    validated = result.weights > 0
    belongs = result.codes[validated] == class_code
    is_given = result.predicted[validated] == class_code
    if belongs.std() == 0 or is_given.std() == 0:
        return False
    # The root of Pearson's chi-square for the 2 × 2 table, with its sign.
    return bool(np.corrcoef(belongs, is_given)[0, 1] * np.sqrt(len(belongs)) > _NOISE_ERRORS)


# Asking


def _question(doubt: Doubt, results: Sequence[_Result | None]) -> Question:
    """Return the question about a doubt, with each reading's accuracy and options."""
    answers = [
        Answer(reading.name, result.accuracy if result else None, reading.options)
        for reading, result in zip(doubt.readings, results, strict=True)
    ]
    changed = np.zeros(0, bool)
    cautious, *others = results
    if cautious and any(others):
        differs = [other.predicted != cautious.predicted for other in others if other]
        changed = np.any(differs, axis=0) & (cautious.codes < 0)
    return Question(
        doubt.kind, list(doubt.columns), list(doubt.values), answers, int(changed.sum())
    )


def _error(questions: Sequence[Question]) -> DiscrimError:
    """Return the refusal that asks all the questions, and carries them as data."""
    sentences = [sentence for question in questions for sentence in _sentences(question)]
    text = reduce(
        lambda first, second: Message("error.two_sentences", {"first": first, "second": second}),
        sentences,
    )
    return DiscrimError("questions", text=text, questions=list(questions))


def _sentences(question: Question) -> list[Message]:
    """Return the question in words, and then a sentence for each answer."""
    asked = {"columns": question.columns, "values": question.values}
    sentences = [Message(f"error.question_{question.kind}", asked)]
    for answer in question.answers:
        fields = {
            "reading": Message(f"error.reading_{answer.reading}"),
            "accuracy": answer.accuracy,
            "settings": Setting(answer.options),
        }
        code = "error.answer_unfitted" if answer.accuracy is None else "error.answer"
        sentences.append(Message(code, fields))
    if question.changed_rows:
        sentences.append(Message("error.answer_changes_rows", {"count": question.changed_rows}))
    return sentences
