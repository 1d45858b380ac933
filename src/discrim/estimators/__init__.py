"""The scikit-learn classes.

An estimator holds no statistics of its own. It turns its arguments into rows (`inputs`), fits a
`Model` with the method that its `_method` names, and shows that model through scikit-learn's
methods and attributes. `base` has what all the classifiers share, and `abilities` what only some
of them have.
"""
