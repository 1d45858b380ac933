"""Arrays of other libraries in every place that takes an array, each against plain NumPy."""

import os
import subprocess
import sys

import array_api_strict as strict
import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from support import blobs, close

import discrim
from discrim import DiscrimError, LinearDiscriminant, QuadraticDiscriminant, StepwiseSelector
from discrim.core.host import to_host

X, y = blobs()
X = X.astype(np.float32)
# One that is scored on the device, one that is copied to the host, and one that has steps.
ESTIMATORS = [
    LinearDiscriminant(),
    discrim.DensityDiscriminant(),
    QuadraticDiscriminant(preprocessing={"pca": 2}),
]
DLPACK_CPU = (1, 0)
DLPACK_CUDA = (2, 0)


class OnCard:
    """An array whose memory, as the standard has it, reaches the CPU only if that is asked for."""

    device = strict.Device("CPU_DEVICE")

    def __init__(self, values):
        self._values = np.asarray(values)

    def __dlpack_device__(self):
        return DLPACK_CUDA

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        if dl_device != DLPACK_CPU:
            raise RuntimeError("Unsupported device in DLTensor.")
        return self._values.copy().__dlpack__(max_version=max_version)


class BeyondDLPack(OnCard):
    """An array that is sharded, or of a type that NumPy lacks, and that converts itself."""

    def __dlpack__(self, **_):
        raise BufferError

    def __array__(self, dtype=None, copy=None):
        return self._values


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(params=["strict", "jax"])
def put_narrow(request):
    """Puts an array on a device that has no 64-bit types."""
    if request.param == "jax":
        return pytest.importorskip("jax.numpy").asarray
    return lambda values: strict.asarray(values, device=strict.Device("no_x64"))


@pytest.fixture(params=["card", "strict", "gradients"])
def put_parameter(request):
    """Puts numbers where NumPy cannot read them as they are."""
    if request.param == "card":
        return OnCard
    if request.param == "strict":
        return lambda values: strict.asarray(values, device=strict.Device("device1"))
    torch = pytest.importorskip("torch")
    return lambda values: torch.tensor(values, dtype=torch.float64, requires_grad=True)


@pytest.mark.parametrize("kind", [OnCard, BeyondDLPack])
def test_memory_that_numpy_cannot_view_is_copied(kind):
    weights = 1.0 + np.arange(len(y)) % 3
    found = LinearDiscriminant().fit(X, kind(y), kind(weights))
    close(found.coef_, LinearDiscriminant().fit(X, y, weights).coef_)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e5m2", "int4"])
def test_a_type_that_numpy_lacks_becomes_single_precision(name):
    values = np.array([1, 2, 3], getattr(pytest.importorskip("ml_dtypes"), name))
    found = to_host(BeyondDLPack(values))
    assert found.dtype == np.float32
    assert found.tolist() == [1, 2, 3]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
@pytest.mark.parametrize(
    ("classes", "fits_on_device"),
    [
        ([20240101001, 20240101002, 20240101003], False),
        ([1, 2, 2**31], False),
        ([0.1, 0.2, 0.3], False),
        ([0.5, 1.0, 1e300], False),
        ([-5, 0, 2**31 - 1], True),
        ([0.5, 1.0, 2.0], True),
    ],
    ids=str,
)
def test_labels_are_never_changed_by_a_device(estimator, classes, fits_on_device, put_narrow):
    labels = np.array(classes)[y]
    rows = put_narrow(X)
    model = clone(estimator).fit(rows, labels)
    held_out = discrim.cross_validate(estimator, rows, labels, 3)
    expected = discrim.cross_validate(estimator, X, labels, 3)

    for found, on_host in [
        (model.predict(rows), model.predict(X)),
        (held_out.predicted, expected.predicted),
    ]:
        assert isinstance(found, np.ndarray) != fits_on_device
        assert to_host(found).tolist() == on_host.tolist()
    assert to_host(held_out.rows).tolist() == expected.rows.tolist()
    assert model.score(rows, labels) == model.score(X, labels) > 0.5


def test_a_fractional_label_is_one_class_in_either_precision(put_narrow):
    classes = np.array([0.1, 0.2, 0.3])
    labels = classes[y]
    narrow = put_narrow(labels.astype(np.float32))
    expected = LinearDiscriminant().fit(X, labels).score(X, labels)

    assert LinearDiscriminant().fit(X, labels).score(put_narrow(X), narrow) == expected
    assert LinearDiscriminant().fit(X, narrow).score(X, labels) == expected
    batches = LinearDiscriminant().partial_fit(X, narrow, classes).partial_fit(X, narrow)
    assert batches.partial_fit(X, labels).class_counts_.tolist() == (3 * np.bincount(y)).tolist()


def test_labels_that_only_double_precision_tells_apart_stay_apart():
    labels = np.array([1.0, 1.0 + 1e-12, 2.0])[y]
    model = LinearDiscriminant().partial_fit(X, labels)
    model.partial_fit(X, np.full(len(X), 2.0, np.float32))
    assert len(model.classes_) == 3


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.uint32, np.uint64, np.float16, bool])
def test_labels_of_every_type_come_back_in_it(estimator, dtype, torch):
    labels = torch.asarray(y.astype(dtype))
    model = clone(estimator).fit(torch.asarray(X), labels)
    found = model.predict(torch.asarray(X))
    assert found.dtype == labels.dtype
    assert found.tolist() == model.predict(X).tolist()


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_parameters_may_be_on_a_device(estimator, put_parameter):
    def fitted(put, **parameters):
        return clone(estimator).set_params(**parameters).fit(X, y, put(1.0 + y))

    def forms(put):
        return [
            {"priors": put([0.2, 0.3, 0.5]), "costs": put([[0, 1, 9], [1, 0, 1], [1, 1, 0]])},
            {"priors": [put(0.2), put(0.3), put(0.5)], "costs": {0: {2: put(9.0)}}},
            {"priors": {0: put(0.2), 1: put(0.3), 2: put(0.5)}},
        ]

    for given, plain in zip(forms(put_parameter), forms(np.array), strict=True):
        found = fitted(put_parameter, **given)
        close(found.decision_function(X), fitted(np.array, **plain).decision_function(X))


@pytest.mark.parametrize("estimator", [QuadraticDiscriminant, discrim.DistanceDiscriminant])
def test_given_means_and_covariances_may_be_on_a_device(estimator, put_parameter):
    def distances(put):
        means = put(np.array([[0.0, 0.0], [1.0, 2.0]]))
        covariances = put(np.array([np.eye(2), 2 * np.eye(2)]))
        model = estimator.from_parameters(means, covariances, counts=put([10.0, 20.0]))
        return model.distances(X[:, :2])

    close(distances(put_parameter), distances(np.array))


def test_the_selector_returns_columns_to_the_device_without_gradients(torch):
    rows = torch.tensor(X, requires_grad=True)
    selector = StepwiseSelector().fit(rows, y)
    selected = selector.transform(rows)
    assert selected.tolist() == X[:, selector.support_].tolist()
    restored = selector.inverse_transform(selected.requires_grad_())
    assert restored.numpy().tolist() == (X * selector.support_).tolist()
    for library in ("pandas", "polars"):
        frame = selector.set_output(transform=library).transform(rows)
        assert frame.to_numpy().tolist() == selected.tolist()


@pytest.mark.parametrize("last", [LinearDiscriminant(), LogisticRegression()], ids=str)
def test_a_pipeline_is_validated_on_splits_from_a_device(last, torch):
    pipeline = make_pipeline(StepwiseSelector(), last)
    halves = np.arange(len(y)).reshape(2, -1)
    rows = torch.tensor(X, requires_grad=True)
    found = discrim.cross_validate(pipeline, rows, y, [map(OnCard, halves)])
    close(found.posterior.numpy(), discrim.cross_validate(pipeline, X, y, [halves]).posterior)


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("layout", ["to_sparse_coo", "to_sparse_csr", "to_sparse_csc"])
def test_a_sparse_tensor_is_taken_as_a_sparse_matrix_is(layout, torch):
    rows = getattr(torch.tensor(X, requires_grad=True), layout)()
    matrix = sparse.csr_array(X)
    model = LinearDiscriminant(calibrate=True).fit(X, y)
    for name in ("predict", "predict_proba", "predict_set", "transform", "typicality"):
        close(getattr(model, name)(rows).numpy() * 1.0, getattr(model, name)(matrix) * 1.0)
    close(
        discrim.cross_validate(LinearDiscriminant(), rows, torch.asarray(y).to_sparse()).scores,
        discrim.cross_validate(LinearDiscriminant(), matrix, y).scores,
    )
    assert sparse.issparse(StepwiseSelector().fit_transform(rows, y))
    with pytest.raises(DiscrimError, match="to_dense"):
        discrim.DensityDiscriminant().fit(rows, y)


@pytest.mark.parametrize("doubles", ["0", "1"])
def test_sharded_and_bfloat16_jax_arrays(doubles):
    pytest.importorskip("jax")
    script = """
import discrim, jax, numpy as np
rng = np.random.default_rng(0)
y = np.arange(120) % 3
X = jax.numpy.asarray(rng.normal(size=(120, 3)) + y[:, None], "bfloat16")
plain = np.asarray(X, np.float32)
by_rows = jax.NamedSharding(jax.make_mesh((2,), ("rows",)), jax.P("rows"))
for rows, labels in [(X, y), jax.device_put((plain, y), by_rows)]:
    for model in (discrim.LinearDiscriminant(), discrim.DensityDiscriminant()):
        expected = model.fit(plain, y).predict_proba(plain)
        assert np.allclose(model.fit(rows, labels).predict_proba(rows), expected, atol=1e-6)
        assert np.isclose((model.predict(rows) == labels).mean(), model.score(rows, labels))
        assert discrim.cross_validate(model, rows, labels, "holdout").posterior.ndim == 2
"""
    settings = {"JAX_NUM_CPU_DEVICES": "2", "JAX_ENABLE_X64": doubles, "JAX_PLATFORMS": "cpu"}
    subprocess.run([sys.executable, "-c", script], env=os.environ | settings, check=True)
