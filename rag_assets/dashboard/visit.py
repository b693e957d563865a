"""Holds what one visitor has asked and opened. It lives in memory, and ends with their page."""

from dataclasses import dataclass, field

from rag_assets.browsing.inventory import File, inventory
from rag_assets.evaluation.questions.marks import Exchange
from rag_runtime import Index, Passage
from rag_runtime.sentences import Span
from rag_runtime.store.reader import Store


@dataclass
class Reading:
    document: str
    sha256: str  # of the version that the spans point into
    shown: Span
    quotes: list[Span] = field(default_factory=list)
    focus: int | None = None  # the place to scroll to


@dataclass
class Drawer:
    """Describes the panel beside the page. With no document to read, it searches for the right passage."""

    reading: Reading | None = None
    exchange: Exchange | None = None  # the reply that it was opened from
    is_pointing: bool = False  # a click on a sentence marks it as that reply's answer
    found: list[Passage] = field(default_factory=list)
    problem: str = ""


@dataclass
class Visit:
    index: Index
    store: Store
    exchanges: list[Exchange] = field(default_factory=list)
    pending: list[str] = field(default_factory=list)  # the questions that have no reply yet
    failure: tuple[str, str, list[Passage]] | None = None  # the last question, if it failed: why, and what was found
    mark_problems: dict[str, str] = field(default_factory=dict)  # by exchange
    drawer: Drawer | None = None
    last_action: int = 0  # the number of the last click that was carried out
    _files: tuple[str, list[File]] = field(default_factory=lambda: ("", []))

    @property
    def files(self) -> list[File]:
        if self._files[0] != self.index.release:
            self._files = self.index.with_release(lambda pinned: (pinned.release, inventory(pinned)))
        return self._files[1]

    def exchange(self, name: str) -> Exchange | None:
        return next((one for one in self.exchanges if one.id == name), None)

    def start_afresh(self) -> None:
        self.exchanges, self.pending, self.failure, self.drawer = [], [], None, None
