"""PLS-DA and OPLS-DA: the linear rule on partial least squares components.

`method` has the two methods. `algorithm` extracts the components, `orthogonal` turns them into
OPLS's, and `components` describes either kind. `refits` fits many folds at once, for Q², for the
choice of a number of components, and for permutation tests.
"""
