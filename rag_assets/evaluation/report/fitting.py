"""Fits both thresholds to a question set, and measures the gain on questions that they were not fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass

from rag_assets.evaluation.questions.question import Question
from rag_assets.evaluation.scoring.cell import Cell
from rag_assets.evaluation.scoring.metrics import RIGHT, UTILITY, WRONG
from rag_assets.evaluation.scoring.results import QuestionResult, answered
from rag_assets.evaluation.statistics.estimates import ALPHA, Estimate, estimate, sign_flip_p
from rag_assets.evaluation.statistics.thresholds import Case, Thresholds, fit_thresholds
from rag_runtime.answering.decision.threshold import NOTHING_FOUND

FEWEST_QUESTIONS = 30
FEWEST_RIGHT = 10
ANSWERED = "share_answered"
_LIFTED = Thresholds(NOTHING_FOUND, 0)


@dataclass(frozen=True)
class Fit:
    thresholds: Thresholds  # fitted to all the questions
    changes: dict[str, Estimate]  # by metric, with each half of the questions under the other half's thresholds
    p: float  # one-sided, for the change in utility

    @property
    def is_better(self) -> bool:
        return self.thresholds != Thresholds() and (self.changes[UTILITY].mean or 0) > 0 and self.p < ALPHA


def fit(cell: Cell, questions: Sequence[Question]) -> Fit | None:
    """Returns None with too few questions. It calls no LLM, since the thresholds act on the quoted reply."""
    quoting = cell.varied(llm=None)
    now = answered(quoting, questions).questions
    scored = [one for one in questions if UTILITY in now[one.id].scores]
    if len(scored) < FEWEST_QUESTIONS or sum(now[one.id].scores.get(RIGHT, 0) for one in scored) < FEWEST_RIGHT:
        return None
    held_back = [one for one in scored if not _is_answered(now[one.id])]
    lifted = now | answered(_under(quoting, _LIFTED), held_back).questions
    cases = {one.id: _case(one, now[one.id], lifted[one.id]) for one in scored}
    rate = cell.evaluation.false_refusal_rate

    # Dealt in this order, both halves get their share of each kind of question.
    dealt = sorted(scored, key=lambda one: not one.answerable)
    halves, held_out = (dealt[::2], dealt[1::2]), dict[str, QuestionResult]()
    for fitted, measured in (halves, halves[::-1]):
        thresholds = fit_thresholds([cases[one.id] for one in fitted], rate)
        held_out |= answered(_under(quoting, thresholds), measured).questions
    changes = {
        metric: [
            result.scores[metric] - now[name].scores[metric]
            for name, result in held_out.items()
            if metric in result.scores and metric in now[name].scores
        ]
        for metric in (RIGHT, WRONG, UTILITY, "false_refusals")
    }
    changes[ANSWERED] = [_is_answered(result) - _is_answered(now[name]) for name, result in held_out.items()]
    estimates = {metric: estimate(values) for metric, values in changes.items()}
    return Fit(fit_thresholds(list(cases.values()), rate), estimates, sign_flip_p(changes[UTILITY]) / 2)


def threshold_settings(cell: Cell, thresholds: Thresholds) -> dict[str, float]:
    """Returns the thresholds that move, by the names of their settings."""
    names = ("rerank_threshold" if cell.release.contents.reranker else "cosine_threshold", "answer_threshold")
    return {name: value for name, value in zip(names, thresholds, strict=True) if value is not None}


def _is_answered(result: QuestionResult) -> bool:
    return result.answer is not None and result.answer["status"] == "answered"


def _under(cell: Cell, thresholds: Thresholds) -> Cell:
    return cell.varied(**threshold_settings(cell, thresholds))


def _case(question: Question, now: QuestionResult, lifted: QuestionResult) -> Case:
    assert now.answer and lifted.answer  # only an LLM fails to reply
    return Case(
        question.answerable,
        now.answer["status"],
        lifted.answer["status"],
        bool(lifted.scores.get(RIGHT)),
        now.answer["relevance"],
        lifted.answer["confidence"],
    )
