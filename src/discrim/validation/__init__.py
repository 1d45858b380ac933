"""Validation schemes, metrics and ROC."""
