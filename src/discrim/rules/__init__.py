"""What a fitted rule is, and the linear and quadratic rules that several methods share."""
