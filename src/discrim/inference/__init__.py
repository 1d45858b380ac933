"""Significance tests and stepwise selection, nearly all computed from class moments.

- `means`: whether the class means differ, by variable, overall, by pair and by canonical function.
- `assumptions`: Box's test of equal covariances, and Mardia's tests of normality.
- `log_odds`: standard errors and intervals for the coefficients of a two-class linear rule.
- `stepwise`: selection by Wilks' lambda, and SPSS's test of tolerance.
- `stepwise_variables`: the statistics of every variable after each step of that selection.
- `resemblance`: whether rows to classify seem to be the model's own training rows.

Formulas use the textbooks' letters: n rows, p variables and k classes; W, B and T = W + B for the
within-class, between-class and total scatter matrices; and S = W / (n − k) for the pooled
covariance. `dof` is n − k.
"""
