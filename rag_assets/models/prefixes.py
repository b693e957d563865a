"""The prefixes of model families that were trained with them but do not state them in their configuration."""

import re

_SEARCH = "Represent this sentence for searching relevant passages: "
_FAMILIES = {
    r"(^|[^a-z0-9])e5-(small|base|large)(?!-instruct)": ("query: ", "passage: "),
    r"bge-(small|base|large)-en": (_SEARCH, ""),
    r"nomic-embed-text": ("search_query: ", "search_document: "),
}


def prefixes(name: str, prompts: dict[str, str]) -> tuple[str, str]:
    """For queries and for documents."""
    stated = (prompts.get("query") or "", prompts.get("document") or prompts.get("passage") or "")
    if any(stated):
        return stated
    return next((pair for pattern, pair in _FAMILIES.items() if re.search(pattern, name.lower())), stated)
