"""The policy for every guess about a column, a row or a cell.

1. Conclusive evidence settles a guess, and so do two independent signs, such as a name and the
   values. A name that the values contradict is no sign. What is settled is done, with a notice.
2. One sign alone is a `Doubt`. The table is read in the cautious way: a possible identifier is left
   out, and cells are taken as written. `analysis.questions` then fits every reading. If they give
   the same result, the cautious one stands, with a notice.
3. Otherwise the analysis stops, with one message that has all the table's questions.

The options of a `Reading` settle its doubt for good. A saved model reads a table as its own was
read, and so has no doubts.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from discrim.base.messages import Message
from discrim.core.arrays import Floats, Ints

_SIGNS_THAT_SETTLE = 2


@dataclass(frozen=True)
class Evidence:
    """What speaks for a guess. The signs must be independent of each other."""

    signs: Sequence[str] = ()
    conclusive: bool = False

    @property
    def settles(self) -> bool:
        """Whether the guess is acted on with no trial."""
        return self.conclusive or len(self.signs) >= _SIGNS_THAT_SETTLE

    @property
    def is_doubt(self) -> bool:
        """Whether both readings must be tried."""
        return bool(self.signs) and not self.settles


@dataclass(frozen=True)
class Trial:
    """A bounded sample of a table's rows, on which one reading of it is fitted.

    Attributes
    ----------
    features : mapping of str to array of shape (n_rows,)
        The predictors, with NaN for a gap.
    cells : mapping of str to array of shape (n_rows,)
        The numbers in the columns that are in doubt, whether or not those are predictors.
    codes : array of shape (n_rows,)
        Each row's class, or a negative code for a row to classify.
    weights, groups : arrays of shape (n_rows,), or None
    missing : str or None
        What is done about gaps, as the option of that name says it. None leaves it to the default.
    """

    features: Mapping[str, Floats]
    cells: Mapping[str, Floats]
    codes: Ints
    weights: Floats | None
    groups: Ints | None
    missing: str | None

    def using(self, columns: Sequence[str], change: Callable[[Floats], Floats]) -> Trial:
        """Return the trial in which `change(cells)` of each of these columns is a predictor."""
        changed = {name: change(self.cells[name]) for name in columns if name in self.cells}
        return replace(self, features={**self.features, **changed})

    def including(self, columns: Sequence[str]) -> Trial:
        """Return the trial in which these columns are predictors, as they are written."""
        return self.using(columns, np.asarray)

    def without(self, columns: Sequence[str]) -> Trial:
        """Return the trial in which these columns are no predictors."""
        dropped = set(columns)
        kept = {name: values for name, values in self.features.items() if name not in dropped}
        return replace(self, features=kept)


@dataclass(frozen=True)
class Reading:
    """One way to read what is in doubt.

    Attributes
    ----------
    name : str
        The error catalog's `reading_<name>` says it in words.
    options : mapping
        The options that choose it, as the library takes them.
    apply : callable
        Returns the trial of this reading, given that of the table as it was read.
    """

    name: str
    options: Mapping[str, str | list[str]]
    apply: Callable[[Trial], Trial] = lambda trial: trial


@dataclass(frozen=True)
class Doubt:
    """Something in a table that one sign alone calls into question.

    Attributes
    ----------
    kind : {"identifier", "code", "word", "parentheses", "class"}
        The error catalog's `question_<kind>` asks it.
    columns : sequence of str
        The columns concerned. One question does for all that have the same code or word.
    readings : sequence of Reading
        The cautious one comes first.
    notice : Message
        What the user is told if the cautious reading stands.
    values : sequence of str
        The cells in question, if it is about some.
    class_code : int or None
        The class in question, if it is about one.
    """

    kind: str
    columns: Sequence[str]
    readings: Sequence[Reading]
    notice: Message
    values: Sequence[str] = ()
    class_code: int | None = None
