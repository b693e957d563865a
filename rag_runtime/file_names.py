"""Shows a file's name so that it cannot start a line of its own or reorder the text around it."""

import re

# Embeddings, overrides and isolates. The marks that right-to-left names commonly hold affect only their neighbours.
DIRECTION_CONTROLS = "\u202a-\u202e\u2066-\u2069"
_UNPRINTABLE = re.compile(f"[\x00-\x1f\x7f-\x9f\u2028\u2029{DIRECTION_CONTROLS}]")


def printable(name: str) -> str:
    r"""Returns the name with each control character written as its escape, such as `\n` or `\u202e`."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), name)
