"""The methods, their options and the options' choices. Light enough for `--help` to import."""

METHOD_OPTIONS = {
    "linear": ("priors", "costs", "shrinkage", "components"),
    "quadratic": ("priors", "costs", "pooling", "shrinkage"),
    "distance": ("covariance", "shrinkage"),
    "fisher": ("components", "threshold", "spread", "weighting", "priors", "shrinkage"),
    "density": ("density", "priors", "costs", "covariance", "bandwidth", "neighbors", "shrinkage"),
    "kernel-fisher": ("kernel", "gamma", "degree", "ridge", "landmarks", "components", "seed"),
}

# The first choice is the default.
CHOICES = {
    "covariance": ("pooled", "separate", "identity"),
    "threshold": ("midpoint", "size-weighted", "spread-weighted", "prior"),
    "spread": ("pooled", "separate"),
    "weighting": ("size", "equal"),
    "density": ("kernel", "neighbors"),
    "kernel": ("rbf", "polynomial", "linear"),
    "direction": ("both", "forward", "backward"),
    "balance": ("undersample", "smote", "easy-ensemble"),
}
