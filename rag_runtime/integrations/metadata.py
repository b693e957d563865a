"""Describes a passage in the flat metadata that other frameworks carry beside a text."""

from typing import Any

from rag_runtime.results import Passage


def passage_id(passage: Passage) -> str:
    return f"{passage.document}#{passage.start}-{passage.end}"


def passage_metadata(passage: Passage) -> dict[str, Any]:
    """Returns the document's fields and the passage's place. A document's own field cannot pass for the latter."""
    place = {name: getattr(passage, name) for name in ("start", "end", "pages", "context", "score", "copies")}
    return passage.metadata | place | {"source": passage.document}
