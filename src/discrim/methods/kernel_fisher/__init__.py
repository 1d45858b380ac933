"""Kernel Fisher discriminant analysis. Start with `method.py`."""
