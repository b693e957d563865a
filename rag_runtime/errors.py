"""The failures that callers are expected to handle."""


class RagError(Exception):
    """An expected failure. The message names the cause and the remedy."""


class StoreReadError(RagError):
    """Something that a release names is gone or damaged."""
