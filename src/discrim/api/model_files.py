"""`save` and `load`, and the conversions between an estimator and its `Model` that they need."""

from sklearn.pipeline import Pipeline

from discrim.base.files import PathLike
from discrim.base.messages import DiscrimError, warn
from discrim.estimators.base import PARAMETER_NAMES, Discriminant
from discrim.estimators.ensemble import EasyEnsembleDiscriminant
from discrim.estimators.registry import estimator_class
from discrim.model.file import read_model, write_model
from discrim.model.model import Model


def save(model: Discriminant, path: PathLike) -> None:
    """Write a fitted estimator to a model file: versioned JSON, which every later release opens.

    The file is written whole or not at all. That of a density or kernel Fisher rule holds training
    rows, and a `DiscrimWarning` says how many.

    Parameters
    ----------
    model : a fitted discrim classifier
        Its labels must be text, numbers, booleans or NumPy dates.
    path : str or path-like
        The file to write. `load`, `discrim.predict` and the command line all read it.

    Raises
    ------
    DiscrimError
        If `model` is not a discrim classifier, or has labels or given densities that JSON cannot
        hold.

    Examples
    --------
    >>> import tempfile
    >>> from sklearn.datasets import load_iris
    >>> import discrim
    >>> X, y = load_iris(return_X_y=True)
    >>> model = discrim.LinearDiscriminant(priors="equal").fit(X, y)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     discrim.save(model, f"{folder}/iris.json")
    ...     loaded = discrim.load(f"{folder}/iris.json")
    >>> loaded.priors, loaded.score(X, y)
    ('equal', 0.98)
    """
    notices = write_model(model_of(model), path)
    warn(notices)


def load(path: PathLike) -> Discriminant:
    """Return the fitted estimator in a model file. Opening a file runs none of its content.

    Parameters
    ----------
    path : str or path-like
        A file written by `save` or by `discrim analyze --save`, in this release or an earlier one.

    Returns
    -------
    estimator
        A fitted instance of the method's class, such as `LinearDiscriminant`. It has the
        parameters and steps that made the model, so it can also be cloned and fitted again.

    Raises
    ------
    DiscrimError
        If the file cannot be read, is not a model file, has been changed or damaged, or is in the
        format of a later release.

    See Also
    --------
    save : Writes a model file. Its example shows both functions.
    """
    return estimator_of(read_model(path))


def model_of(estimator: object) -> Model:
    """Return a fitted estimator's model, refusing an estimator that is not one of discrim's."""
    if isinstance(estimator, Pipeline):
        raise DiscrimError("pipeline_not_a_model")
    if not isinstance(estimator, Discriminant):
        raise DiscrimError("not_an_estimator", kind=type(estimator).__name__)
    return estimator._model


def estimator_of(model: Model) -> Discriminant:
    """Return a fitted estimator that holds the model, and whose parameters would make it again."""
    recipe = model.recipe.requested  # After an automatic choice, "auto" and not the rule it chose.
    parameters = {PARAMETER_NAMES.get(name, name): value for name, value in recipe.options.items()}
    if recipe.method.probabilistic:
        parameters["calibrate"] = recipe.calibrate
    estimator = estimator_class(type(recipe.method))(**parameters)
    preprocessing = dict(recipe.preprocessing)
    if preprocessing.get("balance") != "easy-ensemble":
        estimator.preprocessing = preprocessing or None
        return estimator._adopt(model)

    # This one step has an estimator of its own, which takes its options and wraps the rest.
    del preprocessing["balance"]
    ensemble = EasyEnsembleDiscriminant(estimator)
    ensemble.n_estimators = preprocessing.pop("members", ensemble.n_estimators)
    ensemble.random_state = preprocessing.pop("seed", ensemble.random_state)
    estimator.preprocessing = preprocessing or None
    return ensemble._adopt(model)
