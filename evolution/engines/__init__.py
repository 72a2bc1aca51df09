"""Where episodes are played: on threads, in worker processes, or on a Dask cluster."""
