"""Works out from a release's rules who may read each document."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache

from rag_runtime.store.manifest import Access

EVERYONE = "*"
Requirements = frozenset[frozenset[str]]  # a reader needs a name from each. With none, everyone may read


def requirements(access: Access, document: str) -> Requirements:
    """Goes by the last rule that matches. In a source with rules, what none matches is closed to everyone."""
    if document in access.exceptions:
        return _without_everyone(access.exceptions[document])
    source, _, path = ("", "", document) if "" in access.rules else document.partition("/")
    if source not in access.rules:
        return frozenset()
    matching = (rule.names for rule in reversed(access.rules[source]) if matches(rule.pattern, path))
    return _without_everyone([next(matching, ())])


def may_read(names: Collection[str], needed: Requirements) -> bool:
    return not any(allowed.isdisjoint(names) for allowed in needed)


def as_exception(needed: Requirements) -> list[tuple[str, ...]]:
    return sorted(tuple(sorted(names)) for names in needed)


def matches(pattern: str, path: str) -> bool:
    """Returns whether a .gitignore pattern matches the path, or a folder that it lies in."""
    path = unicodedata.normalize("NFC", path)  # a Mac stores accents apart from their letters
    return bool(compiled(pattern).search(path)) or _matches_folder(pattern, path.rstrip("/").rpartition("/")[0])


@lru_cache(100_000)
def _matches_folder(pattern: str, folder: str) -> bool:
    return bool(folder) and matches(pattern, folder)


@lru_cache(20_000)
def compiled(pattern: str) -> re.Pattern[str]:
    """Raises `ValueError` for what is no pattern."""
    from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

    expression, is_plain = GitIgnoreBasicPattern.pattern_to_regex(pattern)
    if not (isinstance(expression, str) and is_plain):
        raise ValueError(pattern)
    return re.compile(expression, re.DOTALL)  # a name may hold a line break


def _without_everyone(lists: Iterable[Iterable[str]]) -> Requirements:
    return frozenset(names for names in map(frozenset, lists) if EVERYONE not in names)
