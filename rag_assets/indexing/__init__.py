"""Keeps a store's tables in step with a folder, and publishes releases."""
