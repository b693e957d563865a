"""What a stage reports."""

from dataclasses import dataclass

from rag_runtime.store.manifest import TableRef


@dataclass(frozen=True)
class Work:
    table: TableRef
    rows_written: int = 0
    parsed: int = 0
    embedded: int = 0
