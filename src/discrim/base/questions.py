"""The questions with which an analysis stops, as data. `DiscrimError.questions` lists them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Answer:
    """One way to read what a question is about.

    Attributes
    ----------
    reading : str
        Its name, such as "measurement" or "identifier".
    accuracy : float or None
        The default linear rule's held-out accuracy under it, or None if no rule could be fitted.
    options : mapping
        The options of `analyze` that choose it. A list adds to any that was already given.
    """

    reading: str
    accuracy: float | None
    options: Mapping[str, str | list[str]]


@dataclass(frozen=True)
class Question:
    """A doubt about how to read a table, on which the result depends.

    Attributes
    ----------
    kind : {"identifier", "code", "word", "parentheses", "class"}
    columns : sequence of str
        The columns concerned.
    values : sequence of str
        The cells in question, such as "-99" or "ND", if it is about some.
    answers : sequence of Answer
        The cautious one comes first.
    changed_rows : int
        How many of the rows to classify that were tried get another class under another answer.
    """

    kind: str
    columns: Sequence[str]
    values: Sequence[str]
    answers: Sequence[Answer]
    changed_rows: int
