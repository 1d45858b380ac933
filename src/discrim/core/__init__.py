"""Moments, scatter, rank, whitening, canonical axes and decisions, on arrays alone."""
