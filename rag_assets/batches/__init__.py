"""Hands parsing and embedding to workers, as files in the store."""
