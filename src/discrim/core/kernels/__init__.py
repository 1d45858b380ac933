"""The kernels that touch rows: summing them into moments, and scoring them."""
