"""The options of the automatic choice among the other methods.

The choice itself takes in steps as well as methods, so it is made a layer above, in
`model/choice.py`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from discrim.core.arrays import Floats
from discrim.core.moments import Moments
from discrim.core.options import seed_option
from discrim.core.rows import Rows
from discrim.methods.method import Method, costs_option, priors_option
from discrim.rules.rule import Rule, State


@dataclass(frozen=True, kw_only=True)
class Auto(Method[State]):
    """Stands for whichever method and steps do best on rows held out inside the training rows."""

    name = "auto"
    probabilistic = True
    accepts_missing = True
    chooses_a_method = True
    complexity = 1000  # It comes last in a comparison.

    priors: Floats | None = priors_option()
    costs: Floats | None = costs_option()
    seed: int = seed_option()

    def build(self, moments: Moments, rows: Rows | None) -> Rule:
        raise TypeError("The chosen method builds the rule; see Model.fit.")

    def restore(self, moments: Moments, state: State) -> Rule:
        raise TypeError("The chosen method restores the rule; see Recipe.chosen.")

    @classmethod
    def auto_variants(cls, seed: int) -> Sequence[Self]:
        return []
