"""Defines the writer's notes on what it has built. Readers never look at them."""

from typing import Any

from pydantic import BaseModel

from rag_runtime.errors import StoreReadError
from rag_runtime.store.manifest import Access, ModelCard, SearchIndex, TableRef
from rag_runtime.store.reader import Store

STATE = "work/state.json"


class WorkTable(BaseModel):
    name: str
    lineage: str = ""  # rows of another lineage, such as another model's vectors, go in another table
    finished: TableRef | None = None  # None from the first write of an update until its last
    checked_with: str = ""  # the name of the chunks table that it has passed its checks against
    checked_below: int = 0  # the rows at lower addresses have had their contents checked
    index: SearchIndex | None = None
    changes: int = 0  # rows added or deleted since the index was trained


class Listing(BaseModel):
    """Records what the documents table was last made from."""

    folder: str
    sources: dict[str, str] = {}
    scanned: str
    signature: str
    retry_at: float | None = None
    awaits: list[str] = []
    indexed: int
    failed: int
    warned: int


class LastRun(BaseModel):
    signature: str
    settings: dict[str, Any]
    given: dict[str, Any] = {}  # by flags and the environment, even if they were then rejected


class WorkState(BaseModel):
    format: int = 1
    tables: dict[str, WorkTable] = {}
    models: dict[str, ModelCard] = {}
    listing: Listing | None = None
    access: Access | None = None  # the rules as they were last read
    last_run: LastRun | None = None
    candidate: str | None = None  # an unpublished release that is in use
    questions: str | None = None  # the file that the question set came from
    rejected: str | None = None  # of the settings that the gate last kept back
    keeps_served_models: bool = False  # since the gate kept back those that the settings name
    requested: list[str] = []  # chunkers that were materialised by hand, which the next release serves too
    tidied: str = ""  # of the tags that the last clean-up kept

    def finished(self, role: str) -> TableRef | None:
        return self.tables[role].finished if role in self.tables else None


def saved_state(store: Store) -> WorkState | None:
    """Returns None if the notes are missing or damaged."""
    try:
        return store.record(STATE, WorkState)
    except StoreReadError:
        return None


def read_state(store: Store) -> WorkState:
    return saved_state(store) or WorkState()
