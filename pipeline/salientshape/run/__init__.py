"""A run on Dask. `graph.py` is the method; the other modules serve it."""
