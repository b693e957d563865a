"""The `answers` stage: what `Index.ask` says to each question."""

from collections.abc import Iterator, Sequence

from rag_assets.evaluation.questions.question import Question
from rag_assets.evaluation.scoring.cell import Cell, Measured
from rag_assets.evaluation.scoring.retrieval_scores import shown
from rag_assets.evaluation.scoring.rows import Result
from rag_assets.fingerprints import row_id
from rag_runtime import LlmError, RagError
from rag_runtime.answering.decision.threshold import answer_threshold, threshold
from rag_runtime.answering.generation.prompts import load_prompt

STAGE = "answers"
# An LLM that is down, or has no key, would otherwise be tried for every question of every cell.
MOST_FAILURES_AT_THE_START = 5
TIMED_EVERY = 8  # questions, with no LLM. The others reuse scores, which makes them several times as quick


def answer_id(cell: Cell, question: Question) -> int:
    settings, contents = cell.settings, cell.release.contents
    writer: object = None
    if settings.llm:
        options = settings.model_dump(include={"llm", "llm_temperature", "llm_max_tokens", "context_chars"})
        server = settings.llm_base_url and settings.llm_base_url.get_secret_value()
        writer = (
            options,
            server,
            load_prompt(settings.prompt).version,
            contents.verifier and contents.verifier.fingerprint,
        )
    thresholds = threshold(settings, contents), answer_threshold(settings, contents)
    guard = (contents.reranker and contents.reranker.fingerprint, thresholds)
    return row_id(cell.fingerprint, guard, settings.passages, writer, cell.basis_of(question))


def write_answers(cell: Cell, questions: Sequence[Question]) -> Measured:
    def compute(tasks: dict[int, Question]) -> Iterator[Result]:
        failures: int | None = 0  # None once the LLM has answered
        for number, (key, question) in enumerate(tasks.items()):
            if failures == MOST_FAILURES_AT_THE_START:
                yield Result(key, question.id, error=f"Not asked, because the first {failures} calls all failed.")
                continue
            result = _answered(cell, key, question, is_timed=bool(cell.settings.llm) or number % TIMED_EVERY == 0)
            if failures is not None and (result.error or not result.detail["refused"]):
                failures = failures + 1 if result.error else None
            yield result

    return cell.measure(STAGE, {answer_id(cell, question): question for question in questions}, compute)


def _answered(cell: Cell, key: int, question: Question, *, is_timed: bool) -> Result:
    try:
        with cell.asking(is_timed=is_timed):
            answer = cell.index_for(question).ask(question.question, **cell.options_for(question))
    except LlmError as error:
        return Result(key, question.id, error=str(error))
    scores = {"answer_ms": 1000 * answer.timings["total"]} if is_timed else {}
    usage = answer.usage
    if answer.mode == "generated" and usage.prompt_tokens is not None and usage.completion_tokens is not None:
        scores["tokens"] = usage.prompt_tokens + usage.completion_tokens
    if answer.mode == "generated" and usage.cost is not None:
        scores["cost"] = usage.cost
    detail = {
        "text": answer.text,
        "refused": answer.refused,
        "status": answer.status,
        "reason": answer.reason,
        "generated": answer.mode == "generated",
        "relevance": answer.relevance,
        "confidence": answer.confidence,
        "quotes": [
            {"document": one.passage.document, "pages": one.passage.pages, "text": one.quote}
            for one in answer.citations
        ],
        "warnings": answer.warnings,
        "passages": list(map(shown, answer.passages)),
    }
    return Result(key, question.id, scores, detail=detail)


def stored_answers(cell: Cell, questions: Sequence[Question]) -> list[Result]:
    ids = [answer_id(cell, question) for question in questions]
    found = cell.stored(STAGE, ids)
    if not set(ids) <= set(found):
        raise RagError(f"answers[{cell.strategy}] lags behind the questions or the settings. Materialise it first.")
    return [found[key] for key in ids]
