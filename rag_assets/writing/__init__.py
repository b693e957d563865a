"""Holds the one writer of a store, with its notes, its checksums and its locks."""
