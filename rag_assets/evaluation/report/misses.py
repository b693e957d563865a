"""Finds, for each question that was not rightly answered, the step that lost it."""

from collections.abc import Sequence
from dataclasses import dataclass

from rag_assets.evaluation.questions.question import Question
from rag_assets.evaluation.scoring.correctness import Labels
from rag_assets.evaluation.scoring.metrics import RIGHT, WRONG
from rag_assets.evaluation.scoring.results import CellResult, QuestionResult
from rag_runtime.file_names import printable

# In the order in which an answer can be lost.
STEPS = {
    "not parsed": "The evidence is in no indexed text. Check the label, and the file in `rag documents`.",
    "not retrieved": "The search does not find the evidence, even far down.",
    "ranked low": "The search finds the evidence, but below the passages that the reply is made from.",
    "not quoted": "The evidence is in the reply's passages, and the reply quotes something else.",
    "refused": "The evidence is in the reply's passages, and the question was refused.",
    "not refused": "The documents do not answer the question, and it was answered.",
    "not located": "The reply is known to be wrong, but no label says where the answer is.",
}


@dataclass(frozen=True)
class Miss:
    id: str
    question: str
    step: str
    status: str
    reply: str
    expected: list[str]


def misses(result: CellResult, questions: Sequence[Question]) -> list[Miss]:
    """Lists them by step, and within a step those first that were given as answers."""
    found = []
    for question in questions:
        own = result.questions[question.id]
        if own.answer and (own.scores.get(RIGHT) == 0 or own.scores.get(WRONG)):
            step = _step(question, Labels(question, result.cell.locator), own)
            reply = own.answer["status"], own.answer["text"]
            found.append(Miss(question.id, question.question, step, *reply, _expected(question)))
    return sorted(found, key=lambda miss: (list(STEPS).index(miss.step), miss.status != "answered"))


def _step(question: Question, labels: Labels, result: QuestionResult) -> str:
    assert result.answer
    if not question.answerable:
        return "not refused"
    if not labels.name_the_answer:
        return "not located"
    if any(map(labels.are_met_by, result.answer["passages"])):
        return "refused" if result.answer["refused"] else "not quoted"
    if result.is_retrieved:
        return "ranked low"
    is_indexed = any(
        one.places or (one.documents and (one.evidence.page or not one.evidence.quote)) for one in labels.evidence
    )
    return "not retrieved" if is_indexed or not labels.evidence else "not parsed"


def _expected(question: Question) -> list[str]:
    if not question.answerable:
        return ["A refusal."]
    expected = [question.answer] if question.answer else []
    for one in question.evidence:
        place = printable(one.document or "Any document") + f", page {one.page}" * bool(one.page)
        expected.append(f"{place}: {' '.join(one.quote.split())}" if one.quote else place)
    return expected or question.keywords or ["Another reply than this."]
