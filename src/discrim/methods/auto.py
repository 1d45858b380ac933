"""The method that stands for a choice among the others. `model/choice.py` makes it."""

from collections.abc import Sequence
from dataclasses import dataclass

from discrim.core.arrays import Floats
from discrim.core.options import SEED, option
from discrim.methods.kernel_fisher.method import KernelFisher
from discrim.methods.linear import Linear
from discrim.methods.method import Method, costs_option, priors_option
from discrim.methods.mixture.method import Mixture
from discrim.methods.pls import PLS
from discrim.methods.quadratic import Quadratic

_LANDMARKS = 800


@dataclass(frozen=True, kw_only=True)
class Auto(Method):
    name = "auto"
    needs_all_rows = True
    probabilistic = True
    accepts_missing = True

    priors: Floats | None = priors_option()
    costs: Floats | None = costs_option()
    seed: int = option(SEED, 0)

    @property
    def entrants(self) -> Sequence[Method]:
        return (
            Linear(),
            PLS(),
            Quadratic(),
            Mixture(seed=self.seed),
            *(
                KernelFisher(kernel=kernel, landmarks=_LANDMARKS, seed=self.seed)
                for kernel in ("rbf", "laplacian")
            ),
        )
