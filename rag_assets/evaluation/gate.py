"""Keeps back a release whose settings or models make it reliably worse on the store's question set."""

from statistics import fmean

from rag_assets.evaluation.questions.question import Question
from rag_assets.evaluation.questions.table import ROLE, stored_questions
from rag_assets.evaluation.scoring.cell import Cell
from rag_assets.evaluation.scoring.metrics import RIGHT, UTILITY, WRONG, retrieval_metric
from rag_assets.evaluation.scoring.results import answered
from rag_assets.evaluation.scoring.retrieval_scores import retrieval_id, score_retrieval
from rag_assets.evaluation.statistics.estimates import ALPHA, sign_flip_p
from rag_assets.writing.writer import Writer
from rag_runtime.errors import StoreReadError
from rag_runtime.store.manifest import Contents, Release

Scores = list[dict[str, float]]  # for each question, by metric

QUESTIONS_NAMED = 20
_DAMAGED = "The new settings were not published: the served release had to be mended first. Run `rag index` again."
_WITHOUT_EFFECT = ("docs", "sources", "chunkers", "share_with", "verifier")  # on what a search finds


def regression(writer: Writer, candidate: Release) -> str | None:
    """Says why the candidate must not be published, if so. A change of documents alone is never held back."""
    served = writer.served
    if served is None or _recipe(served.contents) == _recipe(candidate.contents):
        return None
    if ROLE in writer.state.tables and not writer.current(ROLE):
        return (
            "The new settings were not published: the store's question set is damaged or gone, so they cannot be "
            "measured. Store it again with `rag evaluate QUESTIONS`, or pass --force."
        )
    if not (questions := stored_questions(writer)):
        return None
    if not writer.is_sound(served):
        return _DAMAGED
    cells = [Cell.under(writer, one).varied(llm=None) for one in (served, candidate)]  # publishing needs no LLM
    for cell in cells:
        cell.is_alone = False  # it holds the store, so it cannot wait for a cell that is waiting for the store
    try:
        before = _scores(cells[0], questions)
    except StoreReadError:  # a damaged release is no standard to keep
        return None
    after = _scores(cells[1], questions)
    for metric in filter(None, [retrieval_metric(before), UTILITY]):
        changes = {
            question.id: new.get(metric, 0) * _share_held(cells, question) - old[metric]
            if metric != UTILITY
            else new.get(metric, old[metric]) - old[metric]
            for question, old, new in zip(questions, before, after, strict=True)
            if metric in old
        }
        if loss := _reliable_loss(metric, changes):
            return (
                f"The new settings were not published: {loss}{_on_the_answers(before, after)} "
                "Pass --force to publish them all the same."
            )
    return None


def _reliable_loss(metric: str, changes: dict[str, float]) -> str:
    drop, p = -sum(changes.values()), sign_flip_p(list(changes.values())) / 2
    if drop <= 0 or p >= ALPHA:
        return ""
    lost = sorted((name for name, change in changes.items() if change < 0), key=changes.__getitem__)
    named = ", ".join(lost[:QUESTIONS_NAMED]) + (" and more" if len(lost) > QUESTIONS_NAMED else "")
    return (
        f"{metric} falls by {drop / len(changes):.3f} over {len(changes)} questions (p = {p:.2g}). "
        f"These {len(lost)} lose: {named}."
    )


def _on_the_answers(before: Scores, after: Scores) -> str:
    sentences = ""
    for metric in (RIGHT, WRONG):
        old, new = ([one[metric] for one in scores if metric in one] for scores in (before, after))
        sentences += f" {metric} goes from {fmean(old):.3f} to {fmean(new):.3f}." if old and new else ""
    return sentences


def _recipe(contents: Contents) -> object:
    settings = {name: value for name, value in contents.settings.items() if name not in _WITHOUT_EFFECT}
    return settings, [card.fingerprint for role, card in contents.models().items() if role not in _WITHOUT_EFFECT]


def _scores(cell: Cell, questions: list[Question]) -> Scores:
    searches, replies = score_retrieval(cell, questions).results, answered(cell, questions).questions
    return [searches[retrieval_id(cell, one)].scores | replies[one.id].scores for one in questions]


def _share_held(cells: list[Cell], question: Question) -> float:
    """Returns the share of the served evidence that the candidate holds, since scoring skips what it lacks."""
    before, after = (
        [bool(item.places) + bool(item.documents) for item in cell.locator.locate(question)[0]] for cell in cells
    )
    kept = [new >= old for old, new in zip(before, after, strict=True) if old]
    return sum(kept) / len(kept) if kept else 1
