"""The `answer_scores` stage: how good each stored answer is, with and without a judge."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from rag_assets import progress
from rag_assets.evaluation.questions.question import Question
from rag_assets.evaluation.scoring.answer_metrics import Reply
from rag_assets.evaluation.scoring.answers import stored_answers
from rag_assets.evaluation.scoring.cell import Cell, Measured
from rag_assets.evaluation.scoring.correctness import Labels
from rag_assets.evaluation.scoring.metrics import metrics_of, scores_of
from rag_assets.evaluation.scoring.rows import Result
from rag_assets.fingerprints import fingerprint, row_id
from rag_assets.settings import EvaluationSettings
from rag_runtime.answering.markers import MARKER
from rag_runtime.answering.replies import without_notes
from rag_runtime.extras import require_extra
from rag_runtime.inference.api.providers import settings_for
from rag_runtime.inference.loading import load_model
from rag_runtime.inference.roles import Embedder
from rag_runtime.settings import Settings

STAGE = "answer_scores"
UNJUDGED = "unjudged"


class Task(NamedTuple):
    question: Question
    answer: Result
    metric: str  # a judged metric, or UNJUDGED for all the others

    @property
    def text(self) -> str:
        """Gives the answer's claims, without its markers and without the lines that say how sure it is."""
        detail = self.answer.detail
        return MARKER.sub("", without_notes(detail["text"], detail["reason"], detail["warnings"])).strip()

    @property
    def contexts(self) -> list[str]:
        return [passage["text"] for passage in self.answer.detail["passages"]]


def judged_metrics(question: Question, refused: bool) -> list[str]:
    """Returns the metrics that a judge can score. A refusal makes no claim, so it has no faithfulness."""
    of_the_answer = [] if refused else ["faithfulness", "answer_relevancy"]
    return of_the_answer + (["context_precision", "context_recall"] if question.answerable and question.answer else [])


def judge_calls(metric: str, passages: int) -> int:
    return {"faithfulness": 2, "answer_relevancy": 3, "context_precision": passages, "context_recall": 1}.get(metric, 0)


def tasks_for(cell: Cell, question: Question, answer: Result) -> dict[int, Task]:
    if answer.error is not None:
        return {}
    judged = judged_metrics(question, answer.detail["refused"]) if cell.evaluation.judge else []
    # By the answer's contents, so that cells which gave the same one are judged once.
    basis = (cell.release.contents.snapshot, cell.release.contents.embedder.fingerprint, question.question)
    subject = (question.answer, question.answerable, answer.detail["text"], answer.detail["passages"])
    unjudged = fingerprint(metrics_of("reply"), question.labels(), answer.detail["status"], answer.detail["quotes"])
    judges = {UNJUDGED: unjudged} | dict.fromkeys(judged, _judge_key(cell))
    return {row_id(basis, subject, metric, judge): Task(question, answer, metric) for metric, judge in judges.items()}


def _judge_key(cell: Cell) -> str:
    judge = cell.evaluation.judge or ""
    server = settings_for(judge, cell.settings, cell.evaluation.judge_base_url).llm_base_url
    return f"{judge} {server.get_secret_value() if server else ''}"


def score_answers(cell: Cell, questions: Sequence[Question]) -> Measured:
    tasks = {
        key: task
        for question, answer in zip(questions, stored_answers(cell, questions), strict=True)
        for key, task in tasks_for(cell, question, answer).items()
    }

    def compute(missing: dict[int, Task]) -> Iterator[Result]:
        embedder = load_model("embedder", cell.release.contents.embedder, cell.store, cell.settings.device)
        yield from (_unjudged(cell, key, task, embedder) for key, task in missing.items() if task.metric == UNJUDGED)
        if judged := {key: task for key, task in missing.items() if task.metric != UNJUDGED}:
            yield from _judged(cell, judged, embedder)

    return cell.measure(STAGE, tasks, compute)


def _unjudged(cell: Cell, key: int, task: Task, embedder: Embedder) -> Result:
    detail, labels = task.answer.detail, Labels(task.question, cell.locator)
    reply = Reply(task.question, task.text, detail["status"], detail["quotes"], task.contexts, labels, embedder)
    return Result(key, task.question.id, scores_of("reply", reply))


def _judged(cell: Cell, tasks: dict[int, Task], embedder: Embedder) -> Iterator[Result]:
    require_extra("judge", "RAG_JUDGE")
    from rag_assets.evaluation.scoring.judge import Judge, JudgeError  # ragas is slow to load

    calls = sum(judge_calls(task.metric, len(task.contexts)) for task in tasks.values())
    progress.note(f"Judging {cell.strategy} takes {calls:,} calls to {cell.evaluation.judge}.")
    judge = Judge(cell.evaluation, cell.settings, embedder)

    def score(key: int, task: Task) -> Result:
        question = task.question
        try:
            value = judge.score(task.metric, question.question, task.text, question.answer, task.contexts)
        except JudgeError as error:
            return Result(key, question.id, error=str(error))
        return Result(key, question.id, {task.metric: value})

    pool = ThreadPoolExecutor(cell.evaluation.judge_concurrency)
    try:
        yield from pool.map(score, tasks, tasks.values())
    finally:
        pool.shutdown(cancel_futures=True)


def state_llm_calls(cells: int, questions: Sequence[Question]) -> None:
    settings, judge = Settings.load(), EvaluationSettings.load().judge
    if settings.llm:  # the served release may have to be measured too
        progress.note(f"Answering takes at most {(cells + 1) * len(questions):,} calls to {settings.llm}.")
    if judge:
        require_extra("judge", "RAG_JUDGE")
        calls = sum(judge_calls(name, settings.passages) for one in questions for name in judged_metrics(one, False))
        progress.note(f"Judging takes at most {cells * calls:,} calls to {judge}. Stored results are not asked again.")
