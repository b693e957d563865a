"""Scores a reply without a judge. docs/evaluation.md defines each metric."""

from dataclasses import dataclass
from statistics import fmean

from rag_assets.evaluation.questions.question import Question
from rag_assets.evaluation.scoring.correctness import Excerpt, Labels
from rag_assets.evaluation.statistics.thresholds import utility
from rag_runtime.inference.roles import Embedder
from rag_runtime.results import Status
from rag_runtime.retrieval.analysis import terms


@dataclass(frozen=True)
class Reply:
    question: Question
    text: str  # without its markers, and without the lines that say how sure it is
    status: Status
    quotes: list[Excerpt]
    contexts: list[str]  # the texts of its passages
    labels: Labels
    embedder: Embedder

    @property
    def refused(self) -> bool:
        return self.status == "refused"


def correctness(reply: Reply) -> dict[str, float]:
    is_answerable = reply.question.answerable
    is_right = reply.labels.accept(reply.text, reply.quotes) if is_answerable else False
    if is_right is None:
        return {}
    is_right = is_right and not reply.refused
    return ({"right_answers": float(is_right)} if is_answerable else {}) | {
        "wrong_answers": float(reply.status == "answered" and not is_right),
        "answer_utility": utility(reply.status, is_right=is_right, is_answerable=is_answerable),
    }


def refusals(reply: Reply) -> dict[str, float]:
    is_answerable = reply.question.answerable
    return {"false_refusals" if is_answerable else "missed_refusals": float(reply.refused == is_answerable)}


def overlap(reply: Reply) -> dict[str, float]:
    words, known = [] if reply.refused else terms(reply.text), set(terms(" ".join(reply.contexts)))
    return {"answer_overlap": fmean(word in known for word in words)} if words else {}


def similarity(reply: Reply) -> dict[str, float]:
    if reply.refused or not (reply.question.answerable and reply.question.answer):
        return {}
    ours, reference = reply.embedder.documents([reply.text, reply.question.answer])
    return {"answer_similarity": min(1.0, float(ours @ reference))}
