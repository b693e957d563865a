"""Decides, before any answer is written, whether the passages are relevant enough."""

import re

from rag_runtime.answering.summaries import without_request
from rag_runtime.retrieval.analysis import ENGLISH
from rag_runtime.retrieval.ranking import Ranker
from rag_runtime.retrieval.search import Found
from rag_runtime.sentences import sentences
from rag_runtime.settings import Settings
from rag_runtime.store.manifest import Contents

RERANK_THRESHOLD = -1.8
COSINE_THRESHOLD = 0.40
COVERAGE_THRESHOLD = 0.25
LOGITS_A_UNIT = 20  # about how many logits the whole range of a cosine or a coverage is worth
NOTHING_FOUND = -1000.0  # under any score, and unlike infinity it can be written as JSON

CHUNKS_JUDGED = 4
ORDINARY_TERMS = 8
ALLOWANCE_A_TERM = 0.4
MOST_ALLOWANCE = 2.5
MOST_PARTS = 4
MOST_KEYWORDS = 8
_ASKS = re.compile(r"[?？]|\b(who|what|when|where|which|why|how|is|are|was|were|do|does|did|can)\b", re.IGNORECASE)


def threshold(settings: Settings, contents: Contents) -> float:
    choices = (
        (settings.rerank_threshold, contents.rerank_threshold, RERANK_THRESHOLD)
        if contents.reranker
        else (settings.cosine_threshold, contents.cosine_threshold, COSINE_THRESHOLD)
    )
    return next(choice for choice in choices if choice is not None)


def relevance(found: Found) -> float:
    """The best chunk's reranker logit, or its cosine in a store without a reranker.

    Where a model cannot judge a question of that form or language, the other evidence stands in on the same scale.
    """
    if not found.hits:
        return NOTHING_FOUND
    ranker, rows = found.ranker, found.best_rows(CHUNKS_JUDGED)
    coverage = max(ranker.coverage(ranker.text(row)) for row in rows)
    if ranker.can_rerank:
        # No one chunk holds every word of a long question, and each that it lacks costs some of the score.
        allowance = ALLOWANCE_A_TERM * max(0, len(set(ranker.terms)) - ORDINARY_TERMS)
        score = _logit(ranker, rows) + min(allowance, MOST_ALLOWANCE)
    else:
        margins = [] if ranker.language == ENGLISH else [coverage - COVERAGE_THRESHOLD]
        margins += [float(ranker.cosines[rows].max()) - COSINE_THRESHOLD] if ranker.can_embed else []
        score = on_the_stores_scale(max(margins), ranker.snapshot.contents)
    is_keywords = len(ranker.question.split()) <= MOST_KEYWORDS and not _ASKS.search(ranker.question)
    if is_keywords and coverage > 0.999:
        return max(
            score,
            on_the_stores_scale(0.1, ranker.snapshot.contents),
            threshold(ranker.settings, ranker.snapshot.contents),
        )
    return score


def on_the_stores_scale(margin: float, contents: Contents) -> float:
    """The score that passes the default threshold by that margin."""
    return RERANK_THRESHOLD + LOGITS_A_UNIT * margin if contents.reranker else COSINE_THRESHOLD + margin


def _logit(ranker: Ranker, rows: list[int]) -> float:
    """The reranker was trained on short questions. Preamble and instructions drag its scores down."""
    score, question = float(ranker.relevance(rows).max()), ranker.question
    if score >= max(RERANK_THRESHOLD, threshold(ranker.settings, ranker.snapshot.contents)):
        return score
    parts = [without_request(question[start:end]) for start, end in sentences(question)]
    parts = [part for part in parts if part != question and len(part.split()) >= min(4, len(question.split()) // 3)]
    # Only a part that asks can stand for the whole: background may well be in the documents when the answer is not.
    parts = [part for part in parts if part.endswith(("?", "？"))] or parts
    return max([score, *(float(ranker.relevance(rows[:2], part).max()) for part in parts[-MOST_PARTS:] if part)])
