"""The automatic choice on real tables, and the speed of the rules that it chooses among."""

import os
import subprocess
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import DISCRIM, EXAMPLES, Row, best, best_process, classes, times, versus, within
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import discrim

# The greatest ratio of our errors to each peer's.
PEERS = {"scikit-learn's LDA": 0.45, "the forest": 0.5, "the tuned SVM": 0.6}


def models(columns):
    grid = {"C": [1, 10, 100], "gamma": np.array([0.2, 1, 4]) / columns}
    peers = (
        LinearDiscriminantAnalysis(),
        RandomForestClassifier(300, random_state=0),
        make_pipeline(StandardScaler(), GridSearchCV(SVC(), grid, cv=3)),
    )
    ours = {"auto": discrim.AutoDiscriminant(), "linear": discrim.LinearDiscriminant()}
    return ours | dict(zip(PEERS, peers, strict=True))


def panel():
    with tempfile.TemporaryDirectory() as scratch:
        if not (folder := os.environ.get("DISCRIM_PANEL")):
            subprocess.run(["Rscript", Path(__file__).with_name("panel.R"), scratch], check=True)
        return {
            path.stem: pd.read_csv(path) for path in sorted(Path(folder or scratch).glob("*.csv"))
        }


def validated(table, seconds, names=None, shuffle=0):
    """Each model's mean accuracy. Its mean time to fit is added to `seconds`."""
    X, y = table.iloc[:, :-1].to_numpy(float), table.iloc[:, -1].to_numpy(str)
    scores = defaultdict(float)
    for train, test in StratifiedKFold(5, shuffle=True, random_state=shuffle).split(X, y):
        filled = np.where(np.isnan(X), np.nanmedian(X[train], axis=0), X)
        for name, model in models(X.shape[1]).items():
            if names and name not in names:
                continue
            start = time.perf_counter()
            model.fit(filled[train], y[train])
            seconds[name] += (time.perf_counter() - start) / 5
            scores[name] += model.score(filled[test], y[test]) / 5
    return scores


def on_the_panel():
    seconds, tables = defaultdict(float), panel()
    scores = pd.DataFrame({name: validated(each, seconds) for name, each in tables.items()}).T
    for name, row in scores.iterrows():
        peers = " / ".join(f"{row[peer]:.1%}" for peer in PEERS)
        yield Row(f"accuracy on {name}, against LDA / forest / SVM", f"{row['auto']:.1%}", peers)
    means, errors = scores.mean(), 1.005 - scores
    peers = " / ".join(f"{means[peer]:.1%}" for peer in PEERS)
    yield Row("mean accuracy", f"{means['auto']:.1%}", peers, "", "89.5%", means["auto"] >= 0.895)
    others = [
        np.mean(
            [
                validated(each, defaultdict(float), ["auto"], shuffle)["auto"]
                for each in tables.values()
            ]
        )
        for shuffle in range(1, 5)
    ]
    yield Row(
        "the same on four other shuffles of the folds", f"{min(others):.1%} to {max(others):.1%}"
    )
    for peer, most in PEERS.items():
        ratio = np.exp(np.log(errors["auto"] / errors[peer]).mean())
        yield within(f"errors over those of {peer}", ratio, most, "{:.2f}".format)
    worst = 100 * (scores["linear"] - scores["auto"]).max()
    yield within("worst loss to our linear rule", worst, 2, "{:.1f} points".format)
    yield versus(
        "fitting every table, against the forest", seconds["auto"], seconds["the forest"], 2
    )


def on_noise():
    rng, y = np.random.default_rng(0), np.arange(100) % 2
    found = [
        discrim.cross_validate(discrim.AutoDiscriminant(), X, y, 5).metrics.accuracy
        for X in rng.normal(size=(20, 100, 20))
    ]
    met = abs(np.mean(found) - 0.5) < 0.025
    return Row(
        "accuracy reported on 20 tables of noise", f"{np.mean(found):.1%}", "", "", "50%", met
    )


def in_r(package, call, X, y):
    """The quickest of three runs."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(path, index=False)
        code = f"library({package}); d <- read.csv(commandArgs(TRUE)); d$y <- factor(d$y); "
        code += f"cat(min(replicate(3, system.time({call})[[3]])))"
        run = subprocess.run(["Rscript", "-e", code, path], check=True, capture_output=True)
    return float(run.stdout)


def accuracy():
    """The automatic choice, and the rules it chooses among"""
    yield from on_the_panel()
    yield on_noise()
    command = [*DISCRIM, "analyze", EXAMPLES / "sonar.csv", "--target", "Class"]
    ratio = best_process([*command, "--method", "auto"], 3) / best_process(command, 3)
    yield within("`--method auto` on sonar, over the default analysis", ratio, 5, times)

    X, y = classes(5000, 20, 3)
    yield versus(
        "mixture of 3 subclasses, 5,000 × 20, against `mda`",
        best(partial(discrim.MixtureDiscriminant(3).fit, X, y)),
        in_r("mda", "mda(y ~ ., d, subclasses = 3)", X, y),
        3,
    )
    X[::10, 0] *= 10
    yield versus(
        "robust linear rule, the same with slips in a tenth of the rows, against `Linda`",
        best(partial(discrim.LinearDiscriminant(robust=True).fit, X, y)),
        in_r("rrcov", "Linda(y ~ ., d)", X, y),
        3,
    )
    X, y = classes(200, 1000, 3)
    search = GridSearchCV(PLSRegression(), {"n_components": range(1, 21)}, cv=5)
    yield versus(
        "PLS-DA, 200 × 1,000, against `PLSRegression` searched over 20 components",
        best(partial(discrim.PLSDiscriminant().fit, X, y)),
        best(partial(search.fit, X, np.eye(3)[y]), least=1),
        3,
    )
