"""All of an answer that needs the store, so that a slow LLM never holds a release open."""

from dataclasses import replace
from time import perf_counter
from typing import Literal

from rag_runtime.answering.conversation import Turn, own_words, standalone
from rag_runtime.answering.extractive import quote_answer, quote_overview
from rag_runtime.answering.guard import CHUNKS_JUDGED, COVERAGE_THRESHOLD, on_the_stores_scale, relevance, threshold
from rag_runtime.answering.summaries import overview
from rag_runtime.results import REFUSAL, Answer
from rag_runtime.retrieval.analysis import terms
from rag_runtime.retrieval.search import Found, Query, search
from rag_runtime.retrieval.snapshot import Snapshot
from rag_runtime.settings import Settings

SELF_CONTAINED = 0.25  # the margin over the default threshold


def draft_answer(snapshot: Snapshot, settings: Settings, query: Query, turns: list[Turn]) -> Answer:
    """A refusal, a quoted answer, or the passages for an LLM to answer from."""
    started = perf_counter()
    summary = overview(snapshot, settings, query)
    found = summary or search(snapshot, settings, query)
    searched = perf_counter()
    least, follow_up = threshold(settings, snapshot.contents), ""
    best = max(least, on_the_stores_scale(0.6, snapshot.contents)) if summary else relevance(found)
    chained = standalone(query.question, turns)
    # A question that is well answered as it stands leans on nothing, whatever pronouns it has.
    if chained != query.question and best < max(least, on_the_stores_scale(SELF_CONTAINED, snapshot.contents)):
        in_context = search(snapshot, settings, replace(query, question=chained))
        if _speaks_to(in_context, query.question):
            found, best, follow_up = in_context, relevance(in_context), query.question
    refused = not found.passages or best < least
    guarded = perf_counter()
    mode: Literal["generated", "extractive"] = "generated" if settings.llm else "extractive"
    answer = Answer(REFUSAL, refused, mode, snapshot.release.id, found.passages, best)
    if not refused and not settings.llm:
        text, citations = quote_overview(found) if summary else quote_answer(found, follow_up)
        answer = replace(answer, text=text, citations=citations)
    answer.timings.update(search=searched - started, guard=guarded - searched, answer=perf_counter() - guarded)
    return answer


def _speaks_to(found: Found, follow_up: str) -> bool:
    """The earlier question alone would pass the guard, so the follow-up's own words must be found too."""
    own, ranker = own_words(follow_up), found.ranker
    shares = (ranker.coverage(ranker.text(row), own) for row in found.best_rows(CHUNKS_JUDGED))
    return not terms(own) or max(shares, default=0) >= COVERAGE_THRESHOLD
