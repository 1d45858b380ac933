"""The methods. Each is one module or folder here, and one entry in `METHODS`.

The command line, the page, `compare` and the automatic choice all follow from that entry.
"""

from discrim.methods.auto import Auto
from discrim.methods.density.method import Density
from discrim.methods.distance import Distance
from discrim.methods.fisher import Fisher
from discrim.methods.kernel_fisher.method import KernelFisher
from discrim.methods.linear import Linear
from discrim.methods.method import registered
from discrim.methods.mixture.method import Mixture
from discrim.methods.pls.method import OPLS, PLS
from discrim.methods.quadratic import Quadratic

# In the order in which they are offered.
METHODS = registered(
    Linear,
    Quadratic,
    Distance,
    Fisher,
    Density,
    KernelFisher,
    Mixture,
    PLS,
    OPLS,
    Auto,
)
