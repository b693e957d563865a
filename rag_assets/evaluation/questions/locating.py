"""Finds a question's evidence in the indexed documents, whatever the spacing, case and hyphens."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PurePosixPath

import numpy as np

from rag_assets.evaluation.questions.question import Evidence, Question
from rag_runtime import Index
from rag_runtime.errors import QueryError
from rag_runtime.retrieval.filters import Fields
from rag_runtime.sentences import Span

TELLING_LETTERS = 20  # a quote of this length is looked for everywhere if its document is gone


class Letters:
    """Holds a text as only its letters and digits, in lower case, and the way back to its offsets."""

    def __init__(self, text: str) -> None:
        points, positions = np.unique(
            np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32), return_inverse=True
        )
        folded = {point: _fold(chr(point)) for point in points.tolist()}
        self.text = text.translate(folded)
        counts = np.array([len(letters) for letters in folded.values()], np.int32)[positions]
        self._before = np.concatenate([[0], np.cumsum(counts)])

    def span(self, start: int, end: int) -> Span:
        """Turns offsets in the original text into offsets among the letters."""
        return int(self._before[start]), int(self._before[end])

    def original(self, start: int, end: int) -> Span:
        return int(np.searchsorted(self._before, start, "right")) - 1, int(np.searchsorted(self._before, end))

    def occurrences(self, quote: str) -> Iterator[Span]:
        wanted = Letters(quote).text
        at = self.text.find(wanted) if wanted else -1
        while at >= 0:
            yield at, at + len(wanted)
            at = self.text.find(wanted, at + len(wanted))


def _fold(character: str) -> str:
    return "".join(part for part in unicodedata.normalize("NFKD", character).casefold() if part.isalnum())


@dataclass(frozen=True)
class Located:
    """One piece of evidence. It is found if any one of its places is."""

    evidence: Evidence
    documents: list[str]
    places: list[tuple[str, Span]] = field(default_factory=list)  # of its quote, among the letters


@dataclass(frozen=True)
class Problem:
    question: str
    line: int
    reason: str


class Locator:
    def __init__(self, index: Index) -> None:
        self.letters = lru_cache(256)(lambda document: Letters(index.text(document)))
        documents = index.documents()
        self._paths = [document.document for document in documents]
        self._fields = Fields([document.metadata for document in documents])
        self._exact = set(self._paths)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        has_sources = bool(index.manifest.contents.sources)
        for path in self._paths:
            pure = PurePosixPath(_comparable(path))
            within = str(pure).partition("/")[2] if has_sources else str(pure)  # as it was before a second source came
            for name in {str(pure), within, pure.name, pure.stem, str(pure.with_suffix(""))}:
                self._by_name[name].append(path)

    def locate(self, question: Question) -> tuple[list[Located], list[Problem]]:
        """Returns the question's evidence, and whatever keeps it or the question's filter from being used."""
        located, reasons = self.find(question.evidence if question.answerable else ())
        reasons += filter(None, [self.filter_problem(question)])
        return located, [Problem(question.id, question.line, reason) for reason in reasons]

    def filter_problem(self, question: Question) -> str:
        try:
            self._fields.matching(question.where or {})
        except QueryError as error:
            return f"Its filter allows no document. {error}"
        return ""

    def without_removed_text(self, question: Question) -> Question | None:
        """Returns None if its labels are gone from the documents. If its history's are, the earlier replies go."""
        if self.find([*question.evidence, *question.wrong])[1]:
            return None
        if all(self._documents(Evidence(document=name)) for name in question.history_from):
            return question
        return question.model_copy(
            update={"history": [(asked, "") for asked, _ in question.history], "history_from": []}
        )

    def find(self, labels: Sequence[Evidence]) -> tuple[list[Located], list[str]]:
        located, reasons = [], []
        for evidence in labels:
            documents = self._documents(evidence)
            has_moved = not documents and len(Letters(evidence.quote or "").text) >= TELLING_LETTERS
            places = [
                (document, span)
                for document in (documents if evidence.document and not has_moved else self._paths)
                if evidence.quote
                for span in self.letters(document).occurrences(evidence.quote)
            ]
            if has_moved or not evidence.document:
                documents = sorted({document for document, _ in places})
            if evidence.document and not documents:
                several = len(self._by_name.get(_comparable(evidence.document), ())) > 1
                reasons.append(f"{evidence.document} {'could be several documents' if several else 'is not indexed'}.")
            elif evidence.quote and not places:
                reasons.append(f"A quote was not found in {evidence.document or 'any document'}.")
            elif not documents:
                reasons.append("A piece of evidence has neither a document nor a quote.")
            located.append(Located(evidence, documents, places))
        return located, reasons

    def _documents(self, evidence: Evidence) -> list[str]:
        """Finds the evidence's document by its path, or else by a file name that only one document has."""
        if evidence.document in self._exact:
            return [evidence.document]
        matches = self._by_name.get(_comparable(evidence.document or ""), [])
        return matches if len(matches) == 1 else []


def _comparable(path: str) -> str:
    return unicodedata.normalize("NFC", path).replace("\\", "/").removeprefix("./").casefold()
