"""Mixture discriminant analysis. Start with `method.py`."""
