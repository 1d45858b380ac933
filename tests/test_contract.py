"""What every registered method and step must do. A new one is tested here with no further list."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import sklearn
from packaging.version import Version
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import blob_table, close

import discrim
from discrim import DiscrimError
from discrim.analysis.contenders import COMPARED_METHODS
from discrim.api.model_files import model_of
from discrim.base.messages import LANGUAGES, Message, catalog
from discrim.core.kernels.moments import moments_of
from discrim.core.options import COUNT, SHARE, merged_options, option, options_of
from discrim.estimators.base import PARAMETER_NAMES
from discrim.estimators.inputs.rows import as_rows
from discrim.estimators.registry import estimator_class
from discrim.methods import METHODS
from discrim.methods import method as method_module
from discrim.methods.fisher import Fisher
from discrim.methods.linear import Linear
from discrim.methods.method import Method, costs_option, priors_option
from discrim.request.options import OPTIONS
from discrim.rules.rule import State
from discrim.steps import STEPS
from discrim.steps import step as step_module
from discrim.steps.step import FittedStep, Step, TrainingData
from discrim.tuning.inner_cv import InnerCV

# A value to try for each kind of option that has no list of choices.
EXAMPLE_VALUES = {
    "flag": True,
    "count": 2,
    "count_or_auto": 2,
    "whole_or_auto": 2,
    "components": 1,
    "amount": 0.3,
    "share": 0.2,
    "positive": 0.5,
    "number": 0.5,
}

# Two overlapping classes, with positive and skewed columns, so that every option has an effect.
TABLE = blob_table(44, 4, 2, gap=0.5)
X = np.exp(TABLE.drop(columns="y") / 3)
y = TABLE["y"]


def values_to_try(declared):
    if declared.kind.choices:
        return [value for value in declared.kind.choices if value != declared.default]
    return [EXAMPLE_VALUES[declared.kind.name]] if declared.kind.name in EXAMPLE_VALUES else []


def method_variants(method):
    """Its defaults, and each option changed in turn, beside any other that it needs."""
    yield {}
    for name, declared in options_of(method).items():
        needed = {other: allowed[0] for other, allowed in declared.needs.items() if allowed}
        for value in values_to_try(declared):
            yield {name: value, **needed}


def step_variants(step):
    for value in values_to_try(options_of(step)[step.name]):
        if step.wanted({step.name: value}):
            yield {step.name: value}


def case(method, options, preprocessing):
    words = [f"{name}={value}" for name, value in (options | preprocessing).items()]
    return pytest.param(method, options, preprocessing, id="-".join([method.name, *words]))


METHOD_CASES = [
    case(method, options, {}) for method in METHODS.values() for options in method_variants(method)
]
STEP_CASES = [case(Linear, {}, options) for step in STEPS for options in step_variants(step)]
every_case = pytest.mark.parametrize(
    ("method", "options", "preprocessing"), METHOD_CASES + STEP_CASES
)


def estimator_for(method, options, preprocessing):
    parameters = {PARAMETER_NAMES.get(name, name): value for name, value in options.items()}
    return estimator_class(method)(**parameters, preprocessing=preprocessing or None)


@every_case
def test_a_saved_model_is_the_fitted_one(method, options, preprocessing, tmp_path):
    fitted = estimator_for(method, options, preprocessing).fit(X, y)
    loaded = fitted
    for _ in range(2):  # Whatever restoring learns anew would show by the second time.
        discrim.save(loaded, tmp_path / "model.json")
        loaded = discrim.load(tmp_path / "model.json")
        close(loaded.decision_function(X), fitted.decision_function(X), 1e-9)
    close(clone(loaded).fit(X, y).decision_function(X), fitted.decision_function(X), 1e-9)


@every_case
def test_leave_one_out_equals_refits(method, options, preprocessing):
    estimator = estimator_for(method, options, preprocessing)
    if method.takes("priors", options):  # Leave-one-out keeps the priors of all the rows.
        estimator.set_params(priors="equal")
    scores = discrim.cross_validate(estimator, X, y, "loo").scores
    for row in range(0, len(X), 9):
        refitted = clone(estimator).fit(X.drop(index=row), y.drop(index=row))
        lead = scores[row, 1] - scores[row, 0]
        close(lead, refitted.decision_function(X.loc[[row]])[0], 1e-6)


@every_case
def test_an_export_equals_predict_or_is_refused(method, options, preprocessing, tmp_path):
    fitted = estimator_for(method, options, preprocessing).fit(X, y)
    try:
        discrim.export(fitted, tmp_path / "rule.sql")
    except DiscrimError as refusal:
        assert "cannot be exported" in str(refusal)
        assert preprocessing or not method.exportable
        return
    new_rows = pd.concat([X, X**2, X / 5], ignore_index=True)  # Many lie beyond the training rows.
    with closing(sqlite3.connect(":memory:")) as database:
        new_rows.to_sql("data", database, index=False)
        exported = pd.read_sql((tmp_path / "rule.sql").read_text(encoding="utf-8"), database)
    assert exported["predicted"].tolist() == fitted.predict(new_rows).tolist()
    if method.probabilistic:
        close(exported.filter(like="posterior_"), fitted.predict_proba(new_rows))


@every_case
def test_it_has_its_text_in_both_languages(method, options, preprocessing):
    table = X.assign(y=y)
    result = discrim.analyze(table, "y", method=method.name, folds=2, **options, **preprocessing)
    english, chinese = (result.text(lang, full=True) for lang in LANGUAGES)
    assert "Method" in english and "方法" in chinese
    assert result.predictions["predicted"].to_list() == result.model.predict(X).tolist()


@pytest.mark.parametrize("method", METHODS.values())
def test_a_method_has_its_names_and_is_compared(method):
    assert f"method_{method.name}" in catalog("report")
    assert f"about_{method.name}" in catalog("page")
    rows = [name for name, compared in COMPARED_METHODS.items() if compared.method == method.name]
    assert rows and all(f"contender_{name}" in catalog("report") for name in rows)


@pytest.mark.parametrize("method", METHODS.values())
def test_a_rule_follows_the_priors_and_costs_if_it_claims_posteriors(method):
    estimator = estimator_for(method, {}, {})
    assert hasattr(estimator, "predict_proba") == method.probabilistic
    assert model_of(estimator.fit(X, y)).rule.probabilistic == method.probabilistic
    if not method.probabilistic:
        return
    by_priors = clone(estimator).set_params(priors={"c0": 1, "c1": 0}).fit(X, y)
    assert set(by_priors.predict(X)) == {"c0"}
    by_costs = clone(estimator).set_params(costs={"c1": {"c0": 1e30}}).fit(X, y)
    assert (by_costs.predict(X) == "c1").sum() > (estimator.predict(X) == "c1").sum()


@pytest.mark.parametrize("method", METHODS.values())
def test_a_method_fits_from_moments_just_if_it_says_so(method):
    if method.chooses_a_method:
        assert not method.fits_from_moments
        return
    rows, _ = as_rows(X, y)
    moments = moments_of(rows, True)
    if method.fits_from_moments:
        alone = method().fit(moments, None)
        close(alone.scores(X.to_numpy()), method().fit(moments, rows).scores(X.to_numpy()))
    else:
        with pytest.raises(DiscrimError, match="needs training samples"):
            method().fit(moments, None)


@pytest.mark.parametrize(("method", "options", "preprocessing"), STEP_CASES)
def test_a_step_trains_on_what_it_predicts_from(method, options, preprocessing):
    model = model_of(estimator_for(method, options, preprocessing).fit(X, y))
    (step,) = model.steps
    rows, _ = as_rows(X, y)
    values = X.to_numpy(copy=True)
    transformed = step.transform(values)
    assert (values == X.to_numpy()).all()
    close(step.transform(values[:1]), transformed[:1])
    data = step.transform_training(TrainingData(rows, per_class_covariance=False))
    close(data.rows.concatenate().X, transformed)
    close(data.moments.centre, transformed.mean(axis=0))
    values[:, ~model.needed] = 7.0
    close(step.transform(values), transformed)


def expected_failures(estimator):
    """Some checks have data that a classical rule refuses by name, or shuffle the rows."""
    failures = {}
    constant_in_classes = np.column_stack([X, y == "c0"])
    if refuses(estimator, constant_in_classes, y):
        reason = "its data has a column that is constant within each class"
        failures["check_sample_weights_shape"] = reason
        failures["check_sample_weights_not_overwritten"] = reason
    equivalence = "check_sample_weight_equivalence_on_{}_data"
    if refuses(estimator, np.random.default_rng(0).random((15, 30)), np.arange(15) % 3):
        failures[equivalence.format("dense")] = "its classes have fewer rows than columns"
        failures[equivalence.format("sparse")] = "its classes have fewer rows than columns"
        if Version(sklearn.__version__) < Version("1.8"):  # It gave these two checks more rows.
            failures["check_dtype_object"] = "a class has fewer rows than columns"
            failures["check_n_features_in_after_fitting"] = "a class has no more rows than columns"
    if isinstance(estimator, discrim.EasyEnsembleDiscriminant):
        failures[equivalence.format("dense")] = "shuffling changes the random undersamples"
    return failures


def refuses(estimator, X, y):
    try:
        clone(estimator).fit(X, y)
    except DiscrimError:
        return True
    return False


@parametrize_with_checks(
    [
        *(estimator_class(method)() for method in METHODS.values()),
        discrim.LinearDiscriminant(robust=True),
        discrim.QuadraticDiscriminant(pooling=0.3, shrinkage=0.3),
        discrim.DensityDiscriminant("neighbors"),
        discrim.EasyEnsembleDiscriminant(n_estimators=2),
        discrim.StepwiseSelector(),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


# The defaults, on a method and a step that declare as little as they can.


@dataclass(frozen=True, kw_only=True)
class Bare(Method[State]):
    name = "bare"
    probabilistic = True

    priors: object = priors_option()
    costs: object = costs_option()

    def build(self, moments, rows):
        return self.restore(moments, State())

    def restore(self, moments, state):
        return Linear(priors=self.priors, costs=self.costs).build(moments, None)


@dataclass(frozen=True, kw_only=True)
class Sums(FittedStep):
    def transform(self, X):
        return X.cumsum(axis=1)


def test_a_bare_method_takes_no_shortcut():
    rows, _ = as_rows(X, y)
    rule = Bare().fit(moments_of(rows, False), rows)
    assert Bare().closed_form(rule) is None
    assert Bare.needs_all_rows and not (Bare.exportable or Bare.fits_from_moments)
    assert Bare.compared_settings() == {"bare": {}}


def test_a_bare_method_competes_by_refits():
    rows, _ = as_rows(X, y)
    cv = InnerCV.of(rows, np.array([0.5, 0.5]))
    (variant,) = Bare.auto_variants(0)
    (score,) = variant.auto_candidates(cv)
    right = np.empty(len(X))
    for fold in range(5):
        held_out = cv.folds == fold
        fitted = discrim.LinearDiscriminant("equal").fit(
            cv.batch.X[~held_out], cv.batch.codes[~held_out]
        )
        right[held_out] = fitted.predict(cv.batch.X[held_out]) == cv.batch.codes[held_out]
    close(score.accuracy, right @ cv.shares)


def test_a_bare_step_takes_no_shortcut():
    rows, _ = as_rows(X, y)
    data = TrainingData(rows, per_class_covariance=False, known_moments=moments_of(rows, False))
    close(Sums().transform_training(data).moments.centre, X.to_numpy().cumsum(axis=1).mean(axis=0))
    assert Sums().formula(None) is None
    assert Sums().needed_inputs(np.array([False, False, False, True])) is None


def test_a_step_that_changes_the_width_must_name_its_columns():
    class Narrower(Sums):
        def transform(self, X):
            return X[:, 1:]

    with pytest.raises(TypeError, match="output_schema"):
        _ = Narrower().transform_training(TrainingData(as_rows(X, y)[0], False)).moments


def test_unsafe_declarations_are_refused():
    @dataclass(frozen=True, kw_only=True)
    class NoRestore(Method[State]):
        name = "no-restore"
        build = Bare.build

    @dataclass(frozen=True, kw_only=True)
    class Inheriting(Linear):
        name = "inheriting"

    @dataclass(frozen=True, kw_only=True)
    class NoCosts(Method[State]):
        name = "no-costs"
        probabilistic = True
        build = Bare.build
        restore = Bare.restore

    class Undecorated(Bare):
        size: int = option(COUNT)

    causes = {
        NoRestore: "must define restore",
        Inheriting: "must not extend",
        NoCosts: "costs_option",
        Undecorated: "@dataclass",
    }
    for method, cause in causes.items():
        with pytest.raises(TypeError, match=cause):
            method_module.registered(Linear, method)

    @dataclass(frozen=True, kw_only=True)
    class NoSwitch(Step[Sums]):
        name = "sums"

        def fit(self, data):
            return Sums()

        def sentence(self):
            return Message("report.paper_pca")

    with pytest.raises(TypeError, match="turns it on"):
        step_module.registered(NoSwitch)


def test_two_options_with_one_name_are_an_error():
    @dataclass(frozen=True, kw_only=True)
    class Shrunken(Bare):
        threshold: float = option(SHARE, 0.5)

    with pytest.raises(TypeError, match="Two options are named 'threshold'"):
        merged_options([options_of(Fisher), options_of(Shrunken)])
    assert merged_options([OPTIONS, options_of(Bare)]) == OPTIONS
