"""Builds a store's tables, with a module for each asset. Each stage does only the work that is missing."""
