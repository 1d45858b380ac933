"""The kernel Fisher rule as an estimator."""

from __future__ import annotations

from discrim.core.arrays import Floats
from discrim.estimators.abilities import Distances, Posteriors, Projecting
from discrim.estimators.base import Costs, Preprocessing, Priors, RandomState, supported
from discrim.estimators.docstrings import fill_docstring
from discrim.methods.kernel_fisher.method import KernelFisher
from discrim.methods.kernel_fisher.rule import KernelState


@fill_docstring
class KernelFisherDiscriminant(Projecting, Posteriors, Distances):
    """Fisher's rule in a kernel's feature space, for classes that no plane separates.

    The columns are standardized first, so their units change nothing. The posteriors come from a
    linear rule on the training rows' leave-one-out scores, and a row's class follows them.

    Parameters
    ----------
    kernel : {"rbf", "laplacian", "polynomial", "linear"}, default="rbf"
        The kernel of two standardized rows x and z: exp(−γ‖x − z‖²), exp(−γ Σ|x − z|),
        (γ x'z + 1)^degree, or x'z, which gives Fisher's own rule.
    gamma : float, default=None
        The kernel's γ; a larger one bends the boundary more. None chooses among a few values by
        leave-one-out, except that the polynomial kernel takes about 1 / n_features. The linear
        kernel has no γ.
    degree : int, default=3
        The degree of the polynomial kernel.
    ridge : float, default=None
        What is added to the diagonal of the within-class covariance, as a share of the total
        variance in the feature space; a larger one smooths the boundary. None chooses it by
        leave-one-out, except that the linear kernel then has no ridge.
    landmarks : int, default=500
        How many training rows span the feature space. With more rows than this, a sample of them
        is taken (Nyström's method), which favours rows near the boundaries. The model file holds
        these rows.
    n_components : int or float, default=None
        The axes to keep, both for `transform` and for classifying: a number of them, at most
        n_classes − 1, or enough to reach a share of the discriminating power such as 0.7. None
        keeps them all.
    random_state : int, RandomState or Generator, default=0
        Seeds the sample of landmarks. A generator gives a new seed for each fit.
    {preprocessing}
    {priors}
    {costs}
    relevance : bool, default=False
        Whether to scale each column by how much a first fit depends on it, so that useless columns
        fade. It is for the "rbf" and "laplacian" kernels.
    {calibrate}

    Attributes
    ----------
    {attributes}

    References
    ----------
    .. [1] Mika, S., Rätsch, G., Weston, J., Schölkopf, B. and Müller, K.-R. (1999). Fisher
       discriminant analysis with kernels. Neural Networks for Signal Processing IX, 41–48.
    .. [2] Hastie, T., Buja, A. and Tibshirani, R. (1995). Penalized discriminant analysis. The
       Annals of Statistics, 23, 73–102.
    .. [3] Williams, C. K. I. and Seeger, M. (2001). Using the Nyström method to speed up kernel
       machines. Advances in Neural Information Processing Systems 13, 682–688.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from discrim import KernelFisherDiscriminant
    >>> X, y = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    >>> X = X * [1000, 0.001]  # The units do not matter.
    >>> KernelFisherDiscriminant().fit(X, y).score(X, y)
    1.0
    """

    _method = KernelFisher

    def __init__(
        self,
        kernel: str = "rbf",
        gamma: float | None = None,
        degree: int = 3,
        ridge: float | None = None,
        landmarks: int = 500,
        n_components: float | None = None,
        random_state: RandomState = 0,
        preprocessing: Preprocessing = None,
        priors: Priors = None,
        costs: Costs = None,
        relevance: bool = False,
        calibrate: bool = False,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.ridge = ridge
        self.landmarks = landmarks
        self.n_components = n_components
        self.random_state = random_state
        self.preprocessing = preprocessing
        self.priors = priors
        self.costs = costs
        self.relevance = relevance
        self.calibrate = calibrate

    @property
    def gamma_(self) -> float:
        """float

        The kernel's γ, whether given or chosen. It is absent for the linear kernel.
        """
        return float(supported(self._state(KernelState).gamma))

    @property
    def ridge_(self) -> float:
        """float

        The ridge, whether given or chosen. It is absent for the linear kernel with no ridge.
        """
        return float(supported(self._state(KernelState).ridge))

    @property
    def relevance_(self) -> Floats:
        """ndarray of shape (n_features,)

        What each standardized column is multiplied by. It is present only with `relevance=True`.
        """
        return supported(self._state(KernelState).relevance)
