"""Significance tests and stepwise selection, from moments."""
