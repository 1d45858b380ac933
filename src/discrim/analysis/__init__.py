"""From a request and a table to results, which hold no display text.

`analyze`, `predict` and `compare` are the three ways in, and `results` has what they return. An
analysis goes through `fitting`, `validating` and `tabulating`, in that order.
"""
