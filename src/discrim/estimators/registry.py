"""Finds the estimator of a method, so that a saved model can be opened as one."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module

from discrim import estimators
from discrim.estimators.base import Discriminant
from discrim.methods.method import AnyMethod

# What earlier searches found. A search lists the package's folder and imports its modules.
_ESTIMATOR_OF: dict[type[AnyMethod], type[Discriminant]] = {}


def estimator_class(method: type[AnyMethod]) -> type[Discriminant]:
    """Return the class in this package that declares `_method = method`.

    Raises
    ------
    TypeError
        If no class does.
    """
    if method in _ESTIMATOR_OF:
        return _ESTIMATOR_OF[method]
    for estimator in _classifiers():
        # Only the class's own declaration counts, and not one that it inherits.
        if vars(estimator).get("_method") is method:
            _ESTIMATOR_OF[method] = estimator
            return estimator
    raise TypeError(
        f"The method {method.__name__} has no estimator. Add a module to discrim.estimators with "
        f"a subclass of Discriminant that declares `_method = {method.__name__}`."
    )


def _classifiers() -> Iterator[type[Discriminant]]:
    """Yield the classifiers in this package, importing each module only when it is reached."""
    for module_info in pkgutil.iter_modules(estimators.__path__, f"{estimators.__name__}."):
        module = import_module(module_info.name)
        for member in vars(module).values():
            if isinstance(member, type) and issubclass(member, Discriminant):
                yield member
