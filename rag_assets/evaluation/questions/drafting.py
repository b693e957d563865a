"""Drafts a question set from the indexed documents with an LLM."""

import random
from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from rag_assets import progress
from rag_assets.evaluation.questions.locating import Letters
from rag_runtime import RagError, Settings
from rag_runtime.answering.generation.json_replies import object_in
from rag_runtime.answering.generation.llm import Llm
from rag_runtime.answering.generation.prompts import Prompt, messages
from rag_runtime.results import Passage
from rag_runtime.retrieval.large_index import LargeIndex
from rag_runtime.retrieval.snapshot import Snapshot
from rag_runtime.store.reader import Store

TRIES_A_QUESTION = 3
LARGE_SAMPLE = 20_000  # chunks that are drawn from, in a store too large to read whole
SHORTEST_CHUNK = 150
SHORTEST_QUOTE = 20
_PROMPT = Prompt(
    "draft-1",
    "You write test questions for a search system. From the passage, write one question that someone who has not "
    "seen it might ask, in their own words and in the passage's language. It must make sense alone, and the passage "
    'must answer it. Reply with only a JSON object: {"question": "...", "answer": "a short answer", '
    '"quote": "the sentence of the passage that holds the answer, copied exactly"}',
)


class _Draft(BaseModel, coerce_numbers_to_str=True, str_strip_whitespace=True):
    question: str = Field(min_length=5)
    answer: str = Field(min_length=1)
    quote: str


def draft_questions(store: Store, settings: Settings, count: int, seed: int) -> Iterator[dict[str, Any]]:
    """Up to `count`. A draft whose quote is not in its passage, or that repeats another, is dropped."""
    if not settings.llm:
        raise RagError("Drafting questions needs an LLM. Set RAG_LLM.")
    snapshot = Snapshot(store, store.release(store.published().current))
    llm = Llm(settings.llm, settings)
    asked: set[str] = set()
    progress.report("Drafting questions", 0, count)
    for passage in islice(_spread(snapshot, random.Random(seed)), TRIES_A_QUESTION * count):
        draft = object_in(llm.complete(messages(_PROMPT, "What is your JSON object?", [passage])).text, _Draft)
        letters = Letters(passage.text)
        place = next(letters.occurrences(draft.quote), None) if draft else None
        if draft and place and place[1] - place[0] >= SHORTEST_QUOTE and Letters(draft.question).text not in asked:
            asked.add(Letters(draft.question).text)
            start, end = (passage.start + offset for offset in letters.original(*place))
            parsed = snapshot.parsed(snapshot.number(passage.document))
            page = {"page": pages[0]} if (pages := parsed.pages_of(start, end)) else {}
            yield {
                "id": f"q{len(asked)}",
                "question": draft.question,
                "answer": draft.answer,
                "answerable": True,
                "evidence": [{"document": passage.document, "quote": parsed.text[start:end], **page}],
                "labelled_by": "model",
                "model": settings.llm,
            }
            progress.report("Drafting questions", len(asked), count)
            if len(asked) == count:
                return


def _spread(snapshot: Snapshot, chance: random.Random) -> Iterator[Passage]:
    """Yields a random chunk of each document in turn."""
    chunks = snapshot.chunks(snapshot.contents.chunker)
    if isinstance(chunks, LargeIndex):
        ids = chunks.ids.at(np.array(chance.sample(range(len(chunks.ids)), min(len(chunks.ids), LARGE_SAMPLE))))
        chunks = chunks.excerpt(ids)[0]
    rows = [row for row in range(len(chunks)) if chunks.ends[row] - chunks.starts[row] >= SHORTEST_CHUNK]
    by_document: dict[int, list[int]] = {}
    for row in chance.sample(rows or range(len(chunks)), len(rows) or len(chunks)):
        by_document.setdefault(int(chunks.documents[row]), []).append(row)
    for turn in zip_longest(*by_document.values()):
        for row in (row for row in turn if row is not None):
            number, start, end = (int(column[row]) for column in (chunks.documents, chunks.starts, chunks.ends))
            text = snapshot.parsed(number).text[start:end]
            yield Passage(text, snapshot.documents[number].document, start, end, [], chunks.context(row), 0, {})
