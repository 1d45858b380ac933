"""Bayes' rule with given or estimated densities. Start with `method.py`."""
