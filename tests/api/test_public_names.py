"""What `import discrim` offers, and what it costs."""

import subprocess
import sys

import pytest

import discrim


def run_python(*arguments):
    subprocess.run([sys.executable, *arguments], check=True)


def test_every_public_name_can_be_imported():
    assert {"analyze", "LinearDiscriminant", "DiscrimError", "__version__"} <= set(dir(discrim))
    for name in discrim.__all__:
        assert getattr(discrim, name)
    with pytest.raises(AttributeError, match="no_such_name"):
        _ = discrim.no_such_name


def test_names_are_imported_on_first_use():
    run_python(
        "-c",
        "import sys, discrim; assert 'numpy' not in sys.modules; "
        "discrim.analyze; assert 'sklearn' not in sys.modules",
    )


def test_the_library_imports_without_docstrings():
    run_python("-OO", "-c", "from discrim import LinearDiscriminant, analyze")


def test_a_plain_fit_and_prediction_read_no_catalog():
    # Parsing one takes longer than a first fit on a million cells.
    script = """
import discrim
from discrim.base.messages import catalog
from sklearn.datasets import load_iris

X, y = load_iris(return_X_y=True)
discrim.LinearDiscriminant().fit(X, y).predict(X)
discrim.QuadraticDiscriminant().fit(X, y).predict(X)
print(catalog.cache_info().currsize)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "0"
