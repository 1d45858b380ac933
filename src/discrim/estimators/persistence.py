"""Estimators to and from the model file."""

from discrim.core.rule import EnsembleRule
from discrim.estimators.base import PARAMETER_NAMES, Discriminant
from discrim.estimators.bayes import DensityDiscriminant, LinearDiscriminant, QuadraticDiscriminant
from discrim.estimators.ensemble import EasyEnsembleDiscriminant
from discrim.estimators.geometric import (
    DistanceDiscriminant,
    FisherDiscriminant,
    KernelFisherDiscriminant,
)
from discrim.estimators.model import Model
from discrim.estimators.model_file import read_model, write_model
from discrim.files import PathLike
from discrim.messages import DiscrimError, warn

_ESTIMATORS: dict[str, type[Discriminant]] = {
    "linear": LinearDiscriminant,
    "quadratic": QuadraticDiscriminant,
    "distance": DistanceDiscriminant,
    "fisher": FisherDiscriminant,
    "density": DensityDiscriminant,
    "kernel-fisher": KernelFisherDiscriminant,
}


def estimator_of(model: Model) -> Discriminant:
    parameters = {PARAMETER_NAMES.get(name, name): value for name, value in model.options.items()}
    estimator = _ESTIMATORS[model.method](**parameters)
    if isinstance(model.rule, EnsembleRule):
        estimator = EasyEnsembleDiscriminant(estimator, len(model.rule.members))
    return estimator._adopt(model)


def model_of(estimator: object) -> Model:
    if not isinstance(estimator, Discriminant):
        raise DiscrimError("not_an_estimator", kind=type(estimator).__name__)
    return estimator._model


def save(model: Discriminant, path: PathLike) -> None:
    """Write a fitted estimator as versioned JSON, which every later release opens."""
    warn(write_model(model_of(model), path))


def load(path: PathLike) -> Discriminant:
    """The fitted estimator in a model file. Opening a file runs none of its content."""
    return estimator_of(read_model(path))
