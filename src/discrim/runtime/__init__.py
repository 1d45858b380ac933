"""Where work runs: partitions, Dask, threads and progress."""
