"""What the decision rests on. Scores are scaled so that an unrelated text has about 0 and a plain answer about 1."""

import re

import numpy as np

from rag_runtime.answering.decision.threshold import CHUNKS_JUDGED, best_logit
from rag_runtime.answering.evidence.scoring import chunk_scores
from rag_runtime.answering.evidence.selection import Evidence
from rag_runtime.answering.question.wording import subject_terms
from rag_runtime.retrieval.analysis import unaccented

TOPIC_CHUNKS = 10
MANY_CHUNKS = 2000  # past this, more of them hardly raise the best score that an off-topic question gets by chance
LONG_CHUNK = 1500
MOST_WORDS_LEFT = 30


def features(evidence: Evidence) -> dict[str, float]:
    """Returns the features of a question with its evidence. docs/answering.md describes them."""
    scored, lead = evidence.scored, evidence.lead
    found, need, pieces = scored.found, scored.need, scored.features
    ranker, rows, first = found.ranker, found.best_rows(CHUNKS_JUDGED), evidence.units[0]
    in_quotes = need.held("\n".join(unit.in_context for unit in filter(None, [*evidence.units, evidence.conflict])))
    in_first = need.held(first.in_context)
    scores = [*chunk_scores(found, scored.judge, rows), *pieces["piece_score"]]
    if scored.judge == "reranker":
        scores += [*ranker.snapshot.reranker.scale(np.array([best_logit(ranker, rows)], np.float32))]
    documents = ranker.chunks.documents[ranker.allowed]
    values = {
        "best_score": max(scores),
        "question_length": np.log1p(len(ranker.question.split())),
        "mentions_found": np.log1p(len(need.mentions) - len(evidence.missing)),
        "piece_score": pieces["piece_score"][lead],
        **_cosines(evidence, rows),
        "chance_quoted": evidence.chance,
        "terms_in_chunk": max(need.coverage(need.held(ranker.text(row))) for row in rows),
        "terms_in_quotes": need.own_coverage(in_quotes),
        "terms_found": np.log1p(len(in_quotes)),
        "rest_score": _rest_score(evidence, in_first),
        "kind_of_answer": pieces["kind_of_answer"][lead],
        "asks_for_a_fact": need.kind in ("number", "date", "name"),
        "same_subject": need.is_continued,
        "asks_yes_or_no": need.kind == "yes_no",
        "mention_missing": bool(evidence.missing),
        "is_row": pieces["is_row"][lead],
        "terms_not_in_row": bool(first.candidate.table) * (1 - need.coverage(in_first)),
        "one_document": documents[0] == documents[-1],
        "chunks_searched": np.log(MANY_CHUNKS if ranker.is_narrowed else min(len(documents), MANY_CHUNKS))
        / np.log(MANY_CHUNKS),
    }
    return {name: float(value) for name, value in values.items()}


def _cosines(evidence: Evidence, rows: list[int]) -> dict[str, float]:
    found, first = evidence.scored.found, evidence.units[0].candidate
    if not found.ranker.can_embed:
        return {"cosine": 0, "topic_cosine": 0, "cosine_margin": 0}
    scale, cosines = found.ranker.snapshot.embedder.scale, found.ranker.cosines
    elsewhere = next((hit.rows[0] for hit in found.ranked if hit.document != first.document), first.row)
    own, other = scale(cosines[[first.row, elsewhere]])
    among = cosines[found.ranker.allowed]
    nearest = np.partition(among, -min(TOPIC_CHUNKS, len(among)))[-TOPIC_CHUNKS:]
    best = cosines[rows].max()
    if len(found.ranker.body(first.row)) > LONG_CHUNK:  # in which one sentence hardly moves the vector
        embedder = found.ranker.snapshot.embedder
        best = max(best, embedder.documents([first.text])[0] @ embedder.query(evidence.scored.need.question))
    return {
        "cosine": float(scale(np.asarray(best))),
        "topic_cosine": float(scale(nearest).mean()),
        "cosine_margin": own - other,
    }


def _rest_score(evidence: Evidence, found_terms: set[str]) -> float:
    """Returns how well the first piece answers the words that it lacks, which tells a paraphrase from a gap."""
    scored = evidence.scored
    words = [
        word
        for word in re.findall(r"\w+", scored.need.question)
        if (own := subject_terms(word, scored.need.language)) and found_terms.isdisjoint(map(unaccented, own))
    ]
    if not words or scored.judge != "reranker":
        return 0
    reranker, piece = scored.found.ranker.snapshot.reranker, evidence.units[0].candidate
    return float(reranker.scale(reranker.scores(" ".join(words[:MOST_WORDS_LEFT]), [piece.for_models]))[0])
