"""Discriminant analysis: distance, Fisher and Bayes rules, from a spreadsheet to a report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from discrim.base.messages import DiscrimError, DiscrimWarning
from discrim.version import __version__

if TYPE_CHECKING:
    from discrim.api.analyses import Result as Result
    from discrim.api.analyses import analyze as analyze
    from discrim.api.analyses import compare as compare
    from discrim.api.analyses import predict as predict
    from discrim.api.cross_validation import cross_validate as cross_validate
    from discrim.api.exporting import export as export
    from discrim.api.held_out import HeldOut as HeldOut
    from discrim.api.model_files import load as load
    from discrim.api.model_files import save as save
    from discrim.estimators.auto import AutoDiscriminant as AutoDiscriminant
    from discrim.estimators.density import DensityDiscriminant as DensityDiscriminant
    from discrim.estimators.distance import DistanceDiscriminant as DistanceDiscriminant
    from discrim.estimators.ensemble import EasyEnsembleDiscriminant as EasyEnsembleDiscriminant
    from discrim.estimators.fisher import FisherDiscriminant as FisherDiscriminant
    from discrim.estimators.kernel_fisher import (
        KernelFisherDiscriminant as KernelFisherDiscriminant,
    )
    from discrim.estimators.linear import LinearDiscriminant as LinearDiscriminant
    from discrim.estimators.mixture import MixtureDiscriminant as MixtureDiscriminant
    from discrim.estimators.pls import PLSDiscriminant as PLSDiscriminant
    from discrim.estimators.quadratic import QuadraticDiscriminant as QuadraticDiscriminant
    from discrim.estimators.selector import StepwiseSelector as StepwiseSelector

# Loaded on first use: scikit-learn alone takes longer to import than a small analysis to run.
_HOMES = {
    **dict.fromkeys(("Result", "analyze", "compare", "predict"), "api.analyses"),
    **dict.fromkeys(("load", "save"), "api.model_files"),
    "cross_validate": "api.cross_validation",
    "export": "api.exporting",
    "HeldOut": "api.held_out",
    "AutoDiscriminant": "estimators.auto",
    "DensityDiscriminant": "estimators.density",
    "DistanceDiscriminant": "estimators.distance",
    "EasyEnsembleDiscriminant": "estimators.ensemble",
    "FisherDiscriminant": "estimators.fisher",
    "KernelFisherDiscriminant": "estimators.kernel_fisher",
    "LinearDiscriminant": "estimators.linear",
    "MixtureDiscriminant": "estimators.mixture",
    "PLSDiscriminant": "estimators.pls",
    "QuadraticDiscriminant": "estimators.quadratic",
    "StepwiseSelector": "estimators.selector",
}
__all__ = ["DiscrimError", "DiscrimWarning", "__version__"]
__all__ += sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'discrim' has no attribute {name!r}")
    globals()[name] = found = getattr(import_module(f"discrim.{_HOMES[name]}"), name)
    return found


def __dir__() -> list[str]:
    return __all__
