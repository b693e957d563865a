"""Requests to summarise a named document, which match no one passage and are about all of them."""

import re
from itertools import groupby

import numpy as np

from rag_runtime.answering.evidence.candidates import candidates_in
from rag_runtime.answering.evidence.outline import ends_in_a_colon
from rag_runtime.answering.evidence.units import Unit
from rag_runtime.retrieval.analysis import terms
from rag_runtime.retrieval.ranking import Ranker
from rag_runtime.retrieval.rewriting.rewrite import Rewrite
from rag_runtime.retrieval.scope import of_documents
from rag_runtime.retrieval.search import Found, Query, chunker_for, found_from
from rag_runtime.retrieval.snapshot import Snapshot
from rag_runtime.settings import Settings

_REQUEST = re.compile(
    r"\b(summari[sz]e|sum up|outline|(?:summary|overview|synopsis|gist|recap|tl;?dr)(?: of)?"
    r"|(?:main|key) (?:points|ideas|takeaways|topics)(?: of| in| from)?)\b"
    r"|^\W*what(?:'s| is)\b(?=.*\babout\W*$)|\babout\W*$",
    re.IGNORECASE,
)
# "Summarise what the handbook says about voting" is a question about voting.
_NARROWS = re.compile(r"\b(about|on|regarding|concerning|says?|section|chapter)\b|\w (in|from) the\b", re.IGNORECASE)
MOST_OTHER_TERMS = 5
SHORTEST_LEAD = 40
_FILLER = frozenset(
    terms(
        "please can could would you give provide write me us our my short brief briefly quick few sentences words "
        "bullet points paragraph detailed one two three five need want "
        "whole called named titled document doc file text article page deck slides report "
        "pdf docx pptx xlsx csv txt md html"
    )
)


def without_request(question: str) -> str:
    """What a request for a summary is about."""
    return " ".join(_REQUEST.sub(" ", question).split()) if _REQUEST.search(question) else question


def overview(snapshot: Snapshot, settings: Settings, query: Query) -> Found | None:
    """The document's opening, and the most typical chunk of each later part. None for any other question."""
    if not _REQUEST.search(query.question):
        return None
    subject = without_request(query.question)
    asked, wanted = set(terms(query.question)), set(terms(subject)) - _FILLER

    def is_named(number: int) -> bool:
        """By nothing but words of its name, or by all of its file's name or title and little else."""
        document, name = snapshot.documents[number], set(snapshot.names.terms[number])
        if wanted <= name:
            return True
        file_name = document.document.rpartition("/")[2]
        labels = (set(terms(re.sub(r"[\d_]+", " ", label))) for label in (file_name.rpartition(".")[0], document.title))
        is_whole = file_name.casefold() in query.question.casefold() or any(
            label and label <= asked for label in labels
        )
        return is_whole and not _NARROWS.search(subject) and len(wanted - name) <= MOST_OTHER_TERMS

    scores = snapshot.names.scores(subject)
    likely = snapshot.chosen(query.where) & ((scores > 0) | (not wanted))
    named = list(filter(is_named, np.flatnonzero(likely).tolist()))
    if not named or (len(named) > 1 and not scores[named].max()):
        return None
    chosen = np.arange(len(scores)) == max(named, key=lambda number: scores[number])
    scope = of_documents(snapshot.chunks(chunker_for(snapshot, settings, query)), chosen)
    ranker, rows = Ranker(snapshot, settings, Rewrite(query.question), scope), scope.allowed
    vectors = ranker.chunks.vectors(rows)
    typical = vectors @ vectors.mean(axis=0)
    typical[0] = 1
    parts = np.array_split(np.arange(len(rows)), min(len(rows), query.k or settings.passages))
    rows = rows[[part[typical[part].argmax()] for part in parts]]
    hits = ranker.as_hits(rows, np.linspace(1, 0.5, len(rows), dtype=np.float32))
    return found_from(ranker, hits, len(hits), query.max_chars)


def overview_units(found: Found) -> list[Unit]:
    """Returns the first full sentence of each chunk."""
    groups = (list(group) for _, group in groupby(candidates_in(found, len(found.ranked)), lambda piece: piece.row))
    leads = [
        next(
            (piece for piece in group if len(piece.text) >= SHORTEST_LEAD and not ends_in_a_colon(piece.text)), group[0]
        )
        for group in groups
    ]
    return [Unit(piece, ((piece.start, piece.end),)) for piece in leads]
