"""A model as one HTML file that classifies typed or pasted samples, with no Python and no network.

`verdict` gives all that `predict` says of a row, as formulas, and `program` writes those as data.
`page` puts that into `assets/calculator.html`, with the scripts beside it. Of those, `program.js`
knows the operations of a formula and nothing of any rule, and the others read cells and show text.
"""
