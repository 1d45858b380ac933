# The public names. `__init__.py` reads this file at run time, so one line here exports a name.
# The import must be relative for lazy_loader, and must repeat the name for type checkers.

from .api.analyses import Result as Result
from .api.analyses import analyze as analyze
from .api.analyses import compare as compare
from .api.analyses import predict as predict
from .api.cross_validation import cross_validate as cross_validate
from .api.exporting import export as export
from .api.held_out import HeldOut as HeldOut
from .api.model_files import load as load
from .api.model_files import save as save
from .base.messages import DiscrimError as DiscrimError
from .base.messages import DiscrimWarning as DiscrimWarning
from .estimators.auto import AutoDiscriminant as AutoDiscriminant
from .estimators.density import DensityDiscriminant as DensityDiscriminant
from .estimators.distance import DistanceDiscriminant as DistanceDiscriminant
from .estimators.ensemble import EasyEnsembleDiscriminant as EasyEnsembleDiscriminant
from .estimators.fisher import FisherDiscriminant as FisherDiscriminant
from .estimators.kernel_fisher import KernelFisherDiscriminant as KernelFisherDiscriminant
from .estimators.linear import LinearDiscriminant as LinearDiscriminant
from .estimators.mixture import MixtureDiscriminant as MixtureDiscriminant
from .estimators.pls import OPLSDiscriminant as OPLSDiscriminant
from .estimators.pls import PLSDiscriminant as PLSDiscriminant
from .estimators.quadratic import QuadraticDiscriminant as QuadraticDiscriminant
from .estimators.selector import StepwiseSelector as StepwiseSelector
from .version import __version__ as __version__
