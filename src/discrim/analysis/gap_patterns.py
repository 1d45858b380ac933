"""The sets of variables that rows to classify lack, and how the model does without each.

The headline accuracy is that of whole rows. A fragment is classified by another, weaker rule, which
is validated here by taking the same variables away from the training rows.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from discrim.analysis.name_lists import COLUMN_LIST
from discrim.analysis.tables.grid import Tables, frame
from discrim.core.arrays import Floats, Ints, Mask, distinct_rows
from discrim.core.held_out_scores import HeldOutScores
from discrim.core.rows import Rows
from discrim.data.cases import Cases
from discrim.data.dataset import Dataset
from discrim.model.confidence import Calibration
from discrim.model.model import Model

# Each pattern costs a scoring of the training rows, so only the commonest are validated.
MOST_PATTERNS = 20
# No more patterns than this are counted on, which bounds the memory where every row has its own.
_MOST_COUNTED = 2000


@dataclass(frozen=True)
class GapPattern:
    """A set of missing columns, with what held-out rows say of the model without them."""

    missing: Mask  # (n_features,), of the encoded columns.
    rows: int  # The number of rows to classify that lack just those.
    accuracy: float
    calibration: Calibration


def validated_patterns(model: Model, dataset: Dataset, training: Rows) -> list[GapPattern]:
    """Return the commonest patterns of the rows to classify, less any that cannot be validated."""
    if not dataset.row_counts.counts["unlabelled"]:
        return []
    counts = dataset.cases.map(partial(_count_patterns, model.needed)).reduce(_added)
    commonest = sorted(counts, key=lambda bits: (-counts[bits], bits))[:MOST_PATTERNS]
    if not commonest:
        return []
    masks = [
        np.unpackbits(np.frombuffer(bits, np.uint8), count=len(model.needed)).astype(bool)
        for bits in commonest
    ]
    held_out_by_pattern = model.inner_scores(training).with_gaps(masks)

    patterns = []
    class_totals = training.totals()
    for bits, missing, held_out in zip(commonest, masks, held_out_by_pattern, strict=True):
        if held_out is None:
            continue
        if model.tempering is not None:
            held_out = held_out.with_scores(model.tempering.scores(held_out.scores))
        calibration = model.calibration_from(held_out)
        if calibration is not None:
            accuracy = _accuracy(model, held_out.weighted_to(class_totals))
            patterns.append(GapPattern(missing, counts[bits], accuracy, calibration))
    return patterns


def _count_patterns(needed: Mask, cases: Cases) -> Counter[bytes]:
    """Count, by their packed gaps, the rows to classify that lack some but not all `needed`."""
    missing = np.isnan(cases.X[cases.unlabelled & cases.lacks_predictor])
    of_needed = missing[:, needed]
    fragments = missing[of_needed.any(axis=1) & ~of_needed.all(axis=1)]
    return Counter(bits.tobytes() for bits in np.packbits(fragments, axis=1))


def _added(first: Counter[bytes], second: Counter[bytes]) -> Counter[bytes]:
    return Counter(dict((first + second).most_common(_MOST_COUNTED)))


def _accuracy(model: Model, held_out: HeldOutScores) -> float:
    return float(held_out.shares @ (model.rule.decide(held_out.scores) == held_out.codes))


def pattern_indices(X: Floats, patterns: Sequence[GapPattern]) -> Ints:
    """Return the index of each encoded row's pattern, or −1 if it is not among them."""
    if not patterns or not len(X):
        return np.full(len(X), -1)
    index_of = {pattern.missing.tobytes(): index for index, pattern in enumerate(patterns)}
    distinct, distinct_of_row = distinct_rows(np.isnan(X))
    return np.array([index_of.get(missing.tobytes(), -1) for missing in distinct])[distinct_of_row]


def gap_table(model: Model, patterns: Sequence[GapPattern]) -> Tables:
    """Return `gap_patterns`, if there are any. It names the columns of the user's table."""
    features = model.inputs.features
    records = []
    for pattern in patterns:
        indices = np.flatnonzero(pattern.missing).tolist()
        names = dict.fromkeys(features[index].column for index in indices)
        records.append(
            {
                "missing": COLUMN_LIST.join(names),
                "rows": pattern.rows,
                "accuracy": pattern.accuracy,
                "variables": sum(column not in names for column in model.columns),
            }
        )
    return {"gap_patterns": frame(records)} if records else {}
