"""Searches for a question as it was meant: alone, or with what it takes from the conversation."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from rag_runtime.answering.decision.threshold import CHUNKS_JUDGED, on_the_stores_scale, relevance
from rag_runtime.answering.question.conversation import Turn, follow_up, shares_a_subject
from rag_runtime.answering.question.mentions import mentions_in
from rag_runtime.answering.question.need import Need
from rag_runtime.retrieval.search import Found, Query, search
from rag_runtime.retrieval.snapshot import Snapshot
from rag_runtime.settings import Settings

SELF_CONTAINED = 0.25  # the margin over a fair relevance
LEAST_OWN_COVERAGE = 0.25
LEAST_LIKENESS = 0.45  # of two phrases, on the embedder's scale
LEAST_KINSHIP = 0.37  # of a question to the last turn, on that scale
WHOLE_QUESTION_TERMS = 3
MOST_LOGITS_LOST = 2


class Resolved(NamedTuple):
    found: Found
    need: Need
    turns: list[Turn]  # none after a change of subject


def resolve(snapshot: Snapshot, settings: Settings, query: Query, turns: list[Turn]) -> Resolved:
    """Returns the passages for the question, and what it needs of them."""

    def searched(question: str, own_words: str = "", kept: list[Turn] = turns) -> Resolved:
        found = search(snapshot, settings, replace(query, question=question))
        return Resolved(found, replace(Need.of(found, own_words), is_continued=bool(kept)), kept)

    def alone() -> Resolved:
        return searched(query.question, kept=turns if is_akin and shares_a_subject(query.question, turns) else [])

    is_akin = bool(turns) and _kinship(snapshot, query.question, turns[-1]) >= LEAST_KINSHIP
    if not turns:
        return alone()
    leaning = follow_up(query.question, turns, partial(_closest, snapshot))
    if leaning.is_fragment:
        in_context = searched(leaning.question, leaning.own_words)
        is_substitution = not leaning.own_words or any(
            one.text in leaning.own_words for one in in_context.need.mentions
        )
        return (
            in_context if is_substitution or _own_coverage(in_context, CHUNKS_JUDGED) >= LEAST_OWN_COVERAGE else alone()
        )

    as_asked = alone()
    enough = on_the_stores_scale(SELF_CONTAINED * leaning.refers_back, snapshot.contents)
    stands_alone = relevance(as_asked.found) >= enough
    carried = [one for one in mentions_in(leaning.question) if one.start >= len(query.question)]
    if stands_alone and (as_asked.need.mentions or not carried):
        return as_asked
    in_context = searched(leaning.question, leaning.own_words)
    best = " ".join(f"{one.document} {one.context} {one.text}" for one in in_context.found.passages[:1])
    keeps_the_subject = all(one.is_in(best) for one in carried)
    if stands_alone:  # "How many staff?" is about the firm of the last turn, if that firm's documents say
        least = max(_own_coverage(as_asked, 1), LEAST_OWN_COVERAGE)
        has_a_bearing = is_akin or leaning.refers_back or in_context.found.best_rows(1) != as_asked.found.best_rows(1)
        is_better = keeps_the_subject and has_a_bearing and _own_coverage(in_context, 1) >= least
    else:
        is_likelier = leaning.refers_back or (
            keeps_the_subject and relevance(in_context.found) > relevance(as_asked.found)
        )
        # After a change of subject, the earlier words find their own passages, and the best one lacks the new words.
        is_on_subject = is_akin or _own_coverage(in_context, 1) >= LEAST_OWN_COVERAGE * (
            1 if leaning.refers_back else 2
        )
        is_better = is_likelier and is_on_subject and _own_coverage(in_context, CHUNKS_JUDGED) >= LEAST_OWN_COVERAGE
    return in_context if is_better and (leaning.refers_back or not drifts(as_asked, in_context)) else as_asked


def drifts(as_asked: Resolved, in_context: Resolved) -> bool:
    """Returns whether added words led a whole question to a passage that suits it far less than its own."""
    own, led = as_asked.found, in_context.found
    if len(as_asked.need.weights) < WHOLE_QUESTION_TERMS or not (own.hits and led.hits and own.ranker.can_rerank):
        return False
    best = own.ranker.relevance(own.best_rows(CHUNKS_JUDGED)).max()
    return bool(led.ranker.relevance(led.best_rows(1), own.ranker.question)[0] < best - MOST_LOGITS_LOST)


def _own_coverage(resolved: Resolved, chunks: int) -> float:
    """The earlier question alone would find its passages again, so a follow-up's own words must be found too."""
    found, need, _ = resolved
    return max((need.own_coverage(need.held(found.ranker.text(row))) for row in found.best_rows(chunks)), default=0)


def _kinship(snapshot: Snapshot, question: str, turn: Turn) -> float:
    """Returns how alike in meaning a question is to a turn's question, or to the whole turn."""
    vectors = snapshot.embedder.documents([question, turn[0], " ".join(turn)])
    return float(snapshot.embedder.scale(vectors[1:] @ vectors[0]).max())


def _closest(snapshot: Snapshot, phrase: str, others: Sequence[str]) -> int | None:
    embedder = snapshot.embedder
    vectors = embedder.documents([phrase, *others])
    likeness = embedder.scale(vectors[1:] @ vectors[0])
    return int(likeness.argmax()) if likeness.max() >= LEAST_LIKENESS else None
