"""Lists the metrics. A new one is a scorer and a line in `METRICS`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Literal

_RETRIEVAL, _ANSWER = "rag_assets.evaluation.scoring.retrieval_metrics", "rag_assets.evaluation.scoring.answer_metrics"


@dataclass(frozen=True)
class Metric:
    """A scorer takes a `Search` or a `Reply`, and returns by name those scores that the labels allow."""

    of: Literal["search", "reply", "judge", "run"]  # the last are measured while the question is asked
    scorer: str = ""  # as MODULE:NAME. Metrics that share their work share one
    bounds: tuple[float, float | None] = (0.0, 1.0)


RIGHT, WRONG, UTILITY = "right_answers", "wrong_answers", "answer_utility"
METRICS = {
    **dict.fromkeys((RIGHT, WRONG, UTILITY), Metric("reply", f"{_ANSWER}:correctness")),
    "evidence_recall": Metric("search", f"{_RETRIEVAL}:evidence_scores"),
    "evidence_precision": Metric("search", f"{_RETRIEVAL}:evidence_scores"),
    "page_recall": Metric("search", f"{_RETRIEVAL}:page_scores"),
    **dict.fromkeys(("hit_rate@5", "mrr@10", "ndcg@10"), Metric("search", f"{_RETRIEVAL}:rank_scores")),
    **dict.fromkeys(("keyword_precision", "keyword_recall"), Metric("search", f"{_RETRIEVAL}:keyword_scores")),
    "answer_overlap": Metric("reply", f"{_ANSWER}:overlap"),
    "answer_similarity": Metric("reply", f"{_ANSWER}:similarity", (-1.0, 1.0)),
    **dict.fromkeys(("false_refusals", "missed_refusals"), Metric("reply", f"{_ANSWER}:refusals")),
    "faithfulness": Metric("judge"),
    "answer_relevancy": Metric("judge", bounds=(-1.0, 1.0)),
    **dict.fromkeys(("context_precision", "context_recall"), Metric("judge")),
    **dict.fromkeys(("search_ms", "answer_ms", "tokens", "cost"), Metric("run", bounds=(0.0, None))),
}
# Without answers, the one that most questions can be scored on decides between cells. Ties go to the earlier.
DECIDING = ("evidence_recall", "page_recall", "ndcg@10", "keyword_recall")


def metrics_of(kind: str) -> list[str]:
    return [name for name, metric in METRICS.items() if metric.of == kind]


def scores_of(kind: str, subject: object) -> dict[str, float]:
    """Runs each scorer of that kind once."""
    scorers = dict.fromkeys(METRICS[name].scorer for name in metrics_of(kind))
    return {name: score for scorer in scorers for name, score in resolve_name(scorer)(subject).items()}


def retrieval_metric(questions: Sequence[Mapping[str, float]]) -> str | None:
    """Returns the metric that stands for retrieval. nDCG does so only in sets that mostly lack quotes and pages."""
    counts = {name: sum(name in scores for scores in questions) for name in DECIDING}
    exact = max(DECIDING[:2], key=counts.__getitem__)
    if counts[exact] and 2 * counts[exact] >= max(counts.values()):
        return exact
    best = max(DECIDING, key=counts.__getitem__)
    return best if counts[best] else None
