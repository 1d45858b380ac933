"""Kernel Fisher discriminant analysis.

| Module | Its part |
| --- | --- |
| `method` | The options, and the steps of a fit. Start here. |
| `kernels` | The kernel functions. |
| `pilot` | A cheap first fit, which chooses the width, the landmarks and the columns' relevance. |
| `ridge` | The ridge regression that gives the axes, and its leave-one-out values. |
| `posteriors` | The linear rule on those values, which chooses the ridge and gives posteriors. |
| `rule` | The fitted rule, and what a model file keeps of it. |
"""
