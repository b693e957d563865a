"""Defines a caller, and the part of an index that they may read."""

from dataclasses import dataclass

from rag_runtime.errors import RagError
from rag_runtime.index import Index


class SignInError(RagError):
    """The caller's token is missing or not valid. The message is safe to show them."""


@dataclass(frozen=True)
class Caller:
    name: str = ""  # empty for one with no identity
    names: frozenset[str] = frozenset()  # all that a rule may know them by
    reads_all: bool = False

    def part_of(self, index: Index) -> Index:
        return index if self.reads_all else index.for_reader(self.names)
