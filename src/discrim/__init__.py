"""Discriminant analysis: distance, Fisher and Bayes rules, from a spreadsheet to a report.

`analyze`, `compare` and `predict` take a table, as the command line does. The classes whose names
end in `Discriminant` are scikit-learn classifiers, which `cross_validate`, `save`, `load` and
`export` work with.
"""

import lazy_loader

# The public names are listed in `__init__.pyi`, where type checkers see them too. Each is imported
# on first use, since scikit-learn alone takes longer to import than a small analysis takes to run.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
