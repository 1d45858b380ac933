"""How far single answers can be trusted, on real tables: calibration and conformal sets."""

import time

import numpy as np
import pandas as pd
from accuracy import panel
from mapie.classification import CrossConformalClassifier
from measuring import Row, versus
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold

import discrim

COVERAGE = 0.95
SURE = 0.99
LEAST_POSTERIOR = 1e-15  # Keeps the log loss finite where a rule gives the true class nothing.


def forest():
    return RandomForestClassifier(300, random_state=0)


def folds():
    return StratifiedKFold(5, shuffle=True, random_state=0)


def by_discrim(model):
    def fit(X, y):
        model.fit(X, y)
        if not model.calibrate:
            return lambda X: (model.predict_proba(X), None)
        return lambda X: (model.predict_proba(X), model.predict_set(X, COVERAGE))

    return fit


def by_posteriors(model):
    def fit(X, y):
        model.fit(X, y)
        return lambda X: (model.predict_proba(X), None)

    return fit


def by_mapie(X, y):
    """Cross-conformal sets, which like ours set no rows aside."""
    model = CrossConformalClassifier(forest(), COVERAGE, "lac", cv=folds(), random_state=0)
    model.fit_conformalize(X, y)
    return lambda X: (None, model.predict_set(X)[1][:, :, 0])


# Each takes training rows, and returns what gives new rows their posteriors and their sets.
RULES = {
    "auto": by_discrim(discrim.AutoDiscriminant()),
    "auto, uncalibrated": by_discrim(discrim.AutoDiscriminant(calibrate=False)),
    "linear": by_discrim(discrim.LinearDiscriminant(calibrate=True)),
    "linear, uncalibrated": by_discrim(discrim.LinearDiscriminant()),
    "forest": by_posteriors(forest()),
    "calibrated forest": by_posteriors(CalibratedClassifierCV(forest(), cv=folds())),
    "MAPIE": by_mapie,
}


def measured(table, fit):
    """One rule's figures on the rows of one table, each held out once."""
    X = table.iloc[:, :-1].to_numpy(float)
    labels, y = np.unique(table.iloc[:, -1].to_numpy(str), return_inverse=True)
    posteriors = np.full((len(y), len(labels)), np.nan)
    sets = np.full(posteriors.shape, np.nan)
    seconds = 0.0
    for train, test in folds().split(X, y):
        filled = np.where(np.isnan(X), np.nanmedian(X[train], axis=0), X)
        start = time.process_time()
        answer = fit(filled[train], y[train])
        seconds += (time.process_time() - start) / 5
        posteriors[test], sets[test] = answer(filled[test])
    true_cells = (np.arange(len(y)), y)
    wrong = posteriors.argmax(axis=1) != y
    sure = posteriors.max(axis=1) >= SURE
    return {
        "seconds": seconds,
        "accuracy": 1 - wrong.mean(),
        "log loss": -np.log(posteriors[true_cells].clip(LEAST_POSTERIOR)).mean(),
        "sure": sure.sum(),
        "sure and wrong": (sure & wrong).sum(),
        "coverage": sets[true_cells].mean(),
        "size": sets.sum(axis=1).mean(),
    }


def figures(tables, fit):
    """A row of figures for each table."""
    return pd.DataFrame({name: measured(table, fit) for name, table in tables.items()}).T


def sure_and_wrong(found):
    return found["sure and wrong"].sum() / found["sure"].sum()


def rows(found):
    auto, mapie = found["auto"], found["MAPIE"]
    calibrated, linear = found["calibrated forest"], found["linear"]
    loss = auto["log loss"].mean()
    peers = f"{found['forest']['log loss'].mean():.3f} / {calibrated['log loss'].mean():.3f}"
    case = "`auto`: log loss, against the forest / `CalibratedClassifierCV`"
    yield Row(case, f"{loss:.3f}", peers, "", "≤ 0.29", loss <= 0.29)
    wrong = sure_and_wrong(auto)
    peers = f"{sure_and_wrong(found['forest']):.2%} / {sure_and_wrong(calibrated):.2%}"
    case = "answers at 0.99 or more that are wrong, against the same"
    yield Row(case, f"{wrong:.2%}", peers, "", "< 0.5%", wrong < 0.005)
    size = auto["size"].mean()
    case = "classes in a 95% set, against MAPIE"
    yield Row(case, f"{size:.3f}", f"{mapie['size'].mean():.3f}", "", "≤ 1.30", size <= 1.30)
    for case, summary, least in (("mean", "mean", COVERAGE), ("least", "min", 0.91)):
        ours, theirs = auto["coverage"].agg(summary), mapie["coverage"].agg(summary)
        case = f"{case} coverage of a table, against MAPIE"
        yield Row(case, f"{ours:.1%}", f"{theirs:.1%}", "", f"≥ {least:.0%}", ours >= least)
    plain = found["auto, uncalibrated"]
    ours, before = auto["accuracy"].mean(), plain["accuracy"].mean()
    case = "accuracy, against `auto` uncalibrated"
    yield Row(case, f"{ours:.1%}", f"{before:.1%}", "", "the same", ours >= before)
    yield Row("log loss of `auto` uncalibrated", f"{plain['log loss'].mean():.3f}")

    seconds = {name: each["seconds"].sum() for name, each in found.items()}
    for peer, name, least in (
        ("`auto` uncalibrated", "auto, uncalibrated", None),
        ("the forest", "forest", 2),
        ("`CalibratedClassifierCV`", "calibrated forest", 5),
        ("MAPIE", "MAPIE", 5),
    ):
        yield versus(f"fitting every table, against {peer}", seconds["auto"], seconds[name], least)

    plain = found["linear, uncalibrated"]
    case = "calibrated linear rule: log loss, against the rule uncalibrated"
    yield Row(case, f"{linear['log loss'].mean():.3f}", f"{plain['log loss'].mean():.3f}")
    case = "its answers at 0.99 or more that are wrong, against the same"
    yield Row(case, f"{sure_and_wrong(linear):.2%}", f"{sure_and_wrong(plain):.2%}")
    yield Row("classes in its 95% set", f"{linear['size'].mean():.3f}")
    yield Row("its mean coverage", f"{linear['coverage'].mean():.1%}")


def answers():
    """Confidence and plausible classes"""
    yield (
        "On the panel's tables, in five folds. Log loss, size and coverage are means over the "
        "tables, and the sure answers of all the tables are pooled. Both peers wrap a forest of "
        "300 trees in five folds: `CalibratedClassifierCV` with sigmoids, and MAPIE's "
        "`CrossConformalClassifier` with the score `lac`. Times are processor time."
    )
    tables = panel()
    yield from rows({name: figures(tables, fit) for name, fit in RULES.items()})
