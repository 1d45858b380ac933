"""Validation, selection and a whole analysis, against scikit-learn and R's MASS."""

import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from estimators import RULES
from measuring import Row, agreeing, best, classes, table, versus
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import LeaveOneOut, cross_val_predict

import discrim

R_SCRIPT = """
arguments <- commandArgs(TRUE); n <- as.integer(arguments[2])
cells <- matrix(readBin(arguments[1], "double", 51 * n), n, byrow = TRUE)
x <- cells[, 1:50]; y <- factor(cells[, 51])
cat(system.time(MASS::lda(x, y, CV = TRUE))[3], system.time(MASS::qda(x, y, CV = TRUE))[3])
"""


def posteriors(model, X, y, cv):
    held_out = discrim.cross_validate(model, X, y, cv)
    return held_out.predicted, held_out.posterior


def mass_seconds(X, y):
    if not shutil.which("Rscript"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        np.column_stack([X, y]).tofile(Path(folder, "cells"))
        Path(folder, "run.R").write_text(R_SCRIPT)
        done = subprocess.run(
            ["Rscript", "run.R", "cells", str(len(y))], cwd=folder, capture_output=True, text=True
        )
    return (
        None if done.returncode else dict(zip(RULES, map(float, done.stdout.split()), strict=True))
    )


def validation():
    """Validation and selection"""
    X, y = classes(2000, 20, 3)
    for name, (ours, peers) in RULES.items():
        answers = []

        def by_refits(peer=peers[0], answers=answers):
            answers.append(cross_val_predict(peer(), X, y, cv=LeaveOneOut()))

        peer = best(by_refits, least=1)
        agreeing(posteriors(ours(), X, y, "loo")[0], answers[-1], 0.99)
        yield versus(
            f"{name} leave-one-out, 2,000 × 20, against scikit-learn",
            best(partial(posteriors, ours(), X, y, "loo")),
            peer,
            1000,
        )
    X, y = classes(200_000, 50, 5)
    mass = mass_seconds(X, y)
    for (name, (ours, peers)), least in zip(RULES.items(), (20, 5), strict=True):
        case = f"{name} leave-one-out, 200,000 × 50, against MASS"
        yield (
            versus(case, best(partial(posteriors, ours(), X, y, "loo")), mass[name], least)
            if mass
            else Row(case, "skipped: no R with MASS")
        )
        peer = min(best(partial(cross_val_predict, each(), X, y, cv=10), least=2) for each in peers)
        yield versus(
            f"{name} 10-fold, 200,000 × 50, against `cross_val_predict`",
            best(partial(posteriors, ours(), X, y, 10)),
            peer,
            15 if name == "linear" else 12,
        )

    X, y = classes(5000, 5, 3)
    X = np.column_stack([X, np.random.default_rng(1).normal(size=(5000, 45))])
    selector = discrim.StepwiseSelector()
    ours = best(partial(selector.fit, X, y))
    count = int(selector.support_.sum())
    peer = SequentialFeatureSelector(
        LinearDiscriminantAnalysis(solver="lsqr"), n_features_to_select=count
    )
    case = f"stepwise, {count} of 50 columns, against `SequentialFeatureSelector` "
    case += "(which goes by accuracy, not Wilks' lambda)"
    yield versus(case, ours, best(partial(peer.fit, X, y)), 100)

    frame = table(1_000_000, 50, 10)
    X, y = frame.drop("y").to_numpy(order="c"), frame["y"].to_physical().rank("dense").to_numpy()
    case = "`analyze` with every table, 1,000,000 × 50, against scikit-learn's fit and 10-fold"
    yield versus(
        case,
        best(lambda: discrim.analyze(frame, "y").tables),
        best(lambda: cross_val_predict(LinearDiscriminantAnalysis("lsqr").fit(X, y), X, y, cv=10)),
        2,
    )
