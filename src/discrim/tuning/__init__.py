"""Choosing a method's settings by cross-validation inside the training rows.

`inner_cv` holds the folds and scores the candidates, and `paths` gives the held-out log densities
along a whole grid of settings at once. The other modules each make one choice with those two.
"""
