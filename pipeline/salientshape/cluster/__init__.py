"""What a run and an export both need of Dask: a client, and workers that are fit to work."""
