"""Discriminant analysis: distance, Fisher and Bayes rules, from a spreadsheet to a report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from discrim.messages import DiscrimError, DiscrimWarning
from discrim.version import __version__

if TYPE_CHECKING:
    from discrim.api import Result, analyze, compare, predict
    from discrim.estimators.bayes import (
        DensityDiscriminant,
        LinearDiscriminant,
        QuadraticDiscriminant,
    )
    from discrim.estimators.ensemble import EasyEnsembleDiscriminant
    from discrim.estimators.geometric import (
        DistanceDiscriminant,
        FisherDiscriminant,
        KernelFisherDiscriminant,
    )
    from discrim.estimators.persistence import load, save
    from discrim.estimators.selector import StepwiseSelector
    from discrim.evaluation.cross_validation import cross_validate
    from discrim.evaluation.held_out import HeldOut

# Loaded on first use: scikit-learn alone takes longer to import than a small analysis to run.
_HOMES = {
    "api": ("Result", "analyze", "compare", "predict"),
    "estimators.bayes": ("DensityDiscriminant", "LinearDiscriminant", "QuadraticDiscriminant"),
    "estimators.ensemble": ("EasyEnsembleDiscriminant",),
    "estimators.geometric": (
        "DistanceDiscriminant",
        "FisherDiscriminant",
        "KernelFisherDiscriminant",
    ),
    "estimators.persistence": ("load", "save"),
    "estimators.selector": ("StepwiseSelector",),
    "evaluation.cross_validation": ("cross_validate",),
    "evaluation.held_out": ("HeldOut",),
}

__all__ = [
    "DensityDiscriminant",
    "DiscrimError",
    "DiscrimWarning",
    "DistanceDiscriminant",
    "EasyEnsembleDiscriminant",
    "FisherDiscriminant",
    "HeldOut",
    "KernelFisherDiscriminant",
    "LinearDiscriminant",
    "QuadraticDiscriminant",
    "Result",
    "StepwiseSelector",
    "__version__",
    "analyze",
    "compare",
    "cross_validate",
    "load",
    "predict",
    "save",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = found = getattr(import_module(f"discrim.{home}"), name)
            return found
    raise AttributeError(f"module 'discrim' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
