"""Moments, whitening, shrinkage, canonical axes, scoring and decisions, on arrays alone."""
