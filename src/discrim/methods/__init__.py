"""The methods. Each is a module here, with a line in `METHODS`."""

from discrim.methods.auto import Auto
from discrim.methods.density.method import Density
from discrim.methods.distance import Distance
from discrim.methods.fisher import Fisher
from discrim.methods.kernel_fisher.method import KernelFisher
from discrim.methods.linear import Linear
from discrim.methods.method import Method
from discrim.methods.mixture.method import Mixture
from discrim.methods.pls import PLS
from discrim.methods.quadratic import Quadratic

METHODS: dict[str, type[Method]] = {
    each.name: each
    for each in (Linear, Quadratic, Distance, Fisher, Density, KernelFisher, Mixture, PLS, Auto)
}
