"""Estimators to and from models and their files."""

from importlib import import_module

from discrim.base.files import PathLike
from discrim.base.messages import DiscrimError, warn
from discrim.estimators.base import PARAMETER_NAMES, Discriminant
from discrim.estimators.ensemble import EasyEnsembleDiscriminant
from discrim.model.file import read_model, write_model
from discrim.model.model import Model


def estimator_of(model: Model) -> Discriminant:
    """A fitted estimator whose parameters would make the model again."""
    recipe, method = model.recipe.requested, type(model.recipe.requested.method)
    module = import_module("discrim.estimators." + method.__module__.split(".")[2])
    parameters = {PARAMETER_NAMES.get(name, name): value for name, value in recipe.options.items()}
    estimator: Discriminant = getattr(module, f"{method.__name__}Discriminant")(**parameters)
    steps = dict(recipe.preprocessing)
    if steps.get("balance") != "easy-ensemble":
        estimator.preprocessing = steps or None
        return estimator._adopt(model)
    del steps["balance"]
    ensemble = EasyEnsembleDiscriminant(estimator, steps.pop("members", 10), steps.pop("seed", 0))
    estimator.preprocessing = steps or None
    return ensemble._adopt(model)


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
