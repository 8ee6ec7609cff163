"""One flat pool over the tasks of a stage, in threads, worker processes or a Dask cluster."""
