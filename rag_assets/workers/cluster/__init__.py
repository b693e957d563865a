"""Sends batches to Celery workers, through Redis and the store. It needs the "cluster" extra."""
