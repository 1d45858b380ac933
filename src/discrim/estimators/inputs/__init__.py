"""Arrays, frames and Dask collections as the core's rows."""
