"""How well typicality tells the rows of an unseen class from ordinary ones, on real tables."""

from collections import defaultdict

import numpy as np
import pandas as pd
from accuracy import panel
from measuring import Row
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import StandardScaler

import discrim

METHOD = """\
Each table is split into five stratified folds, with gaps filled by training medians. For the
AUC, each class in turn is withheld from the fit, and its rows are to be told from the held-out
rows of the others; that needs three classes. A false alarm is a held-out row of a known class
whose typicality is under the level. Our figures are for a model from `analyze` / from
`LinearDiscriminant().fit`. The peer is `LocalOutlierFactor` on standardized columns."""
LEVELS = (0.05, 0.01, 0.001)
LEAST_CLASS = 5  # A smaller class cannot be in every fold.


def typicalities(X, y, new):
    """The new rows' typicalities by an analysis and by a plain fit."""
    table = pd.DataFrame(X).add_prefix("x")
    analysis = discrim.analyze(table.assign(y=y), "y", predictors=list(table), validate="none")
    by_analysis = analysis.model.typicality(pd.DataFrame(new, columns=table.columns))
    return by_analysis, discrim.LinearDiscriminant().fit(X, y).typicality(new)


def local_density(X, new):
    scaler = StandardScaler().fit(X)
    peer = LocalOutlierFactor(min(20, len(X) - 1), novelty=True).fit(scaler.transform(X))
    return peer.score_samples(scaler.transform(new))


def folds(table):
    """Each fold's filled rows, their classes, and which of them are held out."""
    classes = table.iloc[:, -1]
    table = table[classes.map(classes.value_counts()) >= LEAST_CLASS]
    X, y = table.iloc[:, :-1].to_numpy(float), table.iloc[:, -1].to_numpy(str)
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        filled = np.where(np.isnan(X), np.nanmedian(X[train], axis=0), X)
        yield filled, y, np.isin(np.arange(len(y)), test)


def false_alarms(table):
    """The share of ordinary rows under each level, shape (levels, 2)."""
    found = np.hstack([typicalities(X[~held], y[~held], X[held]) for X, y, held in folds(table)])
    return np.array([(found < level).mean(axis=1) for level in LEVELS])


def aucs(table):
    """The mean AUC of an analysis, a plain fit and the peer."""
    found = []
    for X, y, held in folds(table):
        for withheld in np.unique(y):
            known = y != withheld
            train, new = known & ~held, held | ~known
            ours = typicalities(X[train], y[train], X[new])
            scores = [*ours, local_density(X[train], X[new])]
            found.append([roc_auc_score(known[new], each) for each in scores])
    return np.mean(found, axis=0)


def pair(values, style):
    return " / ".join(format(value, style) for value in values)


def typicality():
    """Rows of none of the classes"""
    yield METHOD
    found = defaultdict(dict)
    for name, table in panel().items():
        found["alarms"][name] = false_alarms(table)
        if table.iloc[:, -1].nunique() > 2:
            *ours, peer = found["auc"][name] = aucs(table)
            yield Row(f"AUC on {name}", pair(ours, ".3f"), f"{peer:.3f}")
    *ours, peer = np.mean(list(found["auc"].values()), axis=0)
    yield Row("mean AUC", pair(ours, ".3f"), f"{peer:.3f}", "", "over 0.75", ours[0] > 0.75)
    alarms = np.array(list(found["alarms"].values()))
    for level, shares in zip(LEVELS, alarms.swapaxes(0, 1), strict=True):
        means = shares.mean(axis=0)
        case = f"false alarms at {level:.1%}"
        met = means.max() <= level
        yield Row(f"{case}, mean of the tables", pair(means, ".2%"), "", "", f"≤ {level:.1%}", met)
        yield Row(f"{case}, worst table", pair(shares.max(axis=0), ".2%"))
