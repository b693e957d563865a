"""The relevance of the best passage, and the thresholds that a user may set or `rag evaluate` may fit."""

import re

from rag_runtime.answering.summaries import without_request
from rag_runtime.retrieval.analysis import ENGLISH
from rag_runtime.retrieval.ranking import ALL_TERMS, Ranker
from rag_runtime.retrieval.search import Found
from rag_runtime.sentences import sentences
from rag_runtime.settings import Settings
from rag_runtime.store.manifest import Contents

# Scores at which a passage is fairly relevant. They tie the three scales together.
FAIR_LOGIT = -1.8
FAIR_COSINE = 0.40
FAIR_COVERAGE = 0.25
LOGITS_A_UNIT = 20  # about how many logits the whole range of a cosine or a coverage is worth
NOTHING_FOUND = -1000.0  # under any score, and unlike infinity it can be written as JSON

CHUNKS_JUDGED = 4
ORDINARY_TERMS = 8
ALLOWANCE_A_TERM = 0.4
MOST_ALLOWANCE = 2.5
MOST_PARTS = 4
MOST_KEYWORDS = 8
_ASKS = re.compile(r"[?？]|\b(who|what|when|where|which|why|how|is|are|was|were|do|does|did|can)\b", re.IGNORECASE)


def threshold(settings: Settings, contents: Contents) -> float | None:
    """Returns the user's threshold, else the release's. With neither, the fitted model decides what is refused."""
    choices = (
        (settings.rerank_threshold, contents.rerank_threshold)
        if contents.reranker
        else (settings.cosine_threshold, contents.cosine_threshold)
    )
    return next((choice for choice in choices if choice is not None), None)


def answer_threshold(settings: Settings, contents: Contents) -> float | None:
    """Returns the confidence from which a reply is answered: the user's, else the release's, else None."""
    return contents.answer_threshold if settings.answer_threshold is None else settings.answer_threshold


def relevance(found: Found) -> float:
    """Returns the best chunk's reranker logit, or its cosine in a store without a reranker.

    Where a model cannot judge a question of that form or language, the other evidence stands in on the same scale.
    """
    if not found.hits:
        return NOTHING_FOUND
    ranker, rows = found.ranker, found.best_rows(CHUNKS_JUDGED)
    if ranker.can_rerank:
        # No one chunk holds every word of a long question, and each that it lacks costs some of the score.
        allowance = ALLOWANCE_A_TERM * max(0, len(set(ranker.terms)) - ORDINARY_TERMS)
        score = best_logit(ranker, rows) + min(allowance, MOST_ALLOWANCE)
    else:
        margins = [] if ranker.language == ENGLISH else [_coverage(found) - FAIR_COVERAGE]
        margins += [float(ranker.cosines[rows].max()) - FAIR_COSINE] if ranker.can_embed else []
        score = on_the_stores_scale(max(margins), ranker.snapshot.contents)
    return max(score, passing(ranker, 0.1)) if is_keyword_match(found) else score


def is_keyword_match(found: Found) -> bool:
    """Returns whether the question is a few keywords, and one chunk has them all."""
    question = found.ranker.question
    return len(question.split()) <= MOST_KEYWORDS and not _ASKS.search(question) and _coverage(found) > ALL_TERMS


def passing(ranker: Ranker, margin: float) -> float:
    """Returns a relevance that is better than fair by that margin, and that no threshold refuses."""
    least = threshold(ranker.settings, ranker.snapshot.contents)
    return max(on_the_stores_scale(margin, ranker.snapshot.contents), NOTHING_FOUND if least is None else least)


def on_the_stores_scale(margin: float, contents: Contents) -> float:
    """Returns the relevance that is better than fair by that margin."""
    return FAIR_LOGIT + LOGITS_A_UNIT * margin if contents.reranker else FAIR_COSINE + margin


def _coverage(found: Found) -> float:
    return max(found.ranker.coverage(found.ranker.text(row)) for row in found.best_rows(CHUNKS_JUDGED))


def best_logit(ranker: Ranker, rows: list[int]) -> float:
    """Returns the chunks' best logit for the question or, if that is poor, for a sentence of it.

    The reranker was trained on short questions. Preamble and instructions drag its scores down.
    """
    score, question = float(ranker.relevance(rows).max()), ranker.question
    if score >= passing(ranker, 0):
        return score
    parts = [without_request(question[start:end]) for start, end in sentences(question)]
    parts = [part for part in parts if part != question and len(part.split()) >= min(4, len(question.split()) // 3)]
    # Only a part that asks can stand for the whole: background may well be in the documents when the answer is not.
    parts = [part for part in parts if part.endswith(("?", "？"))] or parts
    return max([score, *(float(ranker.relevance(rows[:2], part).max()) for part in parts[-MOST_PARTS:] if part)])
