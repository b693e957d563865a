"""The store's format, and reading it."""
