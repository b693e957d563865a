"""The metrics' names and ranges."""

from collections.abc import Mapping, Sequence

# The one that most questions can be scored on decides between cells. Ties go to the earlier.
DECIDING = ("evidence_recall", "page_recall", "ndcg@10", "keyword_recall")
JUDGED = ("faithfulness", "answer_relevancy", "context_precision", "context_recall")

_SHARE, _COSINE, _AMOUNT = (0.0, 1.0), (-1.0, 1.0), (0.0, None)
RANGES: dict[str, tuple[float, float | None]] = {
    "evidence_recall": _SHARE,
    "evidence_precision": _SHARE,
    "page_recall": _SHARE,
    "hit_rate@5": _SHARE,
    "mrr@10": _SHARE,
    "ndcg@10": _SHARE,
    "keyword_precision": _SHARE,
    "keyword_recall": _SHARE,
    "answer_overlap": _SHARE,
    "answer_similarity": _COSINE,
    "false_refusals": _SHARE,
    "missed_refusals": _SHARE,
    "faithfulness": _SHARE,
    "answer_relevancy": _COSINE,
    "context_precision": _SHARE,
    "context_recall": _SHARE,
    "search_ms": _AMOUNT,
    "answer_ms": _AMOUNT,
    "tokens": _AMOUNT,
    "cost": _AMOUNT,
}


def deciding_metric(questions: Sequence[Mapping[str, float]]) -> str | None:
    """nDCG can be had wherever quotes or pages can, so it decides only for sets that mostly lack both."""
    counts = {name: sum(name in scores for scores in questions) for name in DECIDING}
    exact = max(DECIDING[:2], key=counts.__getitem__)
    if counts[exact] and 2 * counts[exact] >= max(counts.values()):
        return exact
    best = max(DECIDING, key=counts.__getitem__)
    return best if counts[best] else None
