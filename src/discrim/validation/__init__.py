"""How well a rule classifies rows that it was not fitted on.

Rows pass through these modules in order:

1. `observations` finds the independent units, which are what is held out.
2. `schemes` divides them into folds.
3. `validatable` scores each held-out row by a rule fitted without it: by refits, or in closed form
   (`leave_one_out`). The scored rows are a `scored.Scored`.
4. `assessment` tallies the scored rows (`tally`), and gives their `metrics` and `roc` curves.

`permutation` repeats steps 2 to 4 on shuffled classes.
"""
