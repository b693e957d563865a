"""Scores a reply without a judge. docs/evaluation.md defines each metric."""

from dataclasses import dataclass
from statistics import fmean

from rag_assets.evaluation.questions.question import Question
from rag_runtime.inference.roles import Embedder
from rag_runtime.retrieval.analysis import terms


@dataclass(frozen=True)
class Reply:
    question: Question
    text: str  # without its markers, and without the lines that say how sure it is
    refused: bool
    contexts: list[str]  # the texts of its passages
    embedder: Embedder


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
