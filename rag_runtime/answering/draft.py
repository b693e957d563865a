"""All of an answer that needs the store, so that a slow LLM never holds a release open."""

from dataclasses import replace
from time import perf_counter

from rag_runtime.answering.conversation import Turn, standalone
from rag_runtime.answering.extractive import quote_answer, quote_overview
from rag_runtime.answering.guard import on_the_stores_scale, relevance, threshold
from rag_runtime.answering.summaries import overview
from rag_runtime.results import REFUSAL, Answer
from rag_runtime.retrieval.search import Query, search
from rag_runtime.retrieval.snapshot import Snapshot
from rag_runtime.settings import Settings


def draft_answer(snapshot: Snapshot, settings: Settings, query: Query, turns: list[Turn]) -> Answer:
    """A refusal, a quoted answer, or the passages for an LLM to answer from."""
    started = perf_counter()
    question = standalone(query.question, turns)
    summary = overview(snapshot, settings, query)
    found = summary or search(snapshot, settings, replace(query, question=question))
    searched = perf_counter()
    best = on_the_stores_scale(0.6, snapshot.contents) if summary else relevance(found)
    refused = not found.passages or best < threshold(settings, snapshot.contents)
    guarded = perf_counter()
    answer = Answer(
        REFUSAL, refused, "generated" if settings.llm else "extractive", snapshot.release.id, found.passages, best
    )
    if not refused and not settings.llm:
        said = turns[-1][1] if question != query.question else ""
        text, citations = quote_overview(found) if summary else quote_answer(found, said)
        answer = replace(answer, text=text, citations=citations)
    answer.timings.update(search=searched - started, guard=guarded - searched, answer=perf_counter() - guarded)
    return answer
