"""ragas's judged metrics, on the product's own LLM client and embedder."""

import asyncio
import math
import re
from typing import Any

from ragas.embeddings.base import BaseRagasEmbedding
from ragas.llms.base import InstructorBaseRagasLLM
from ragas.metrics.collections import AnswerRelevancy, ContextPrecision, ContextRecall, Faithfulness

from rag_assets.settings import EvaluationSettings
from rag_runtime import LlmError, Settings
from rag_runtime.answering.generation.json_replies import object_in
from rag_runtime.answering.generation.llm import Llm
from rag_runtime.inference.api.providers import settings_for
from rag_runtime.inference.roles import Embedder

RATE_LIMIT_ATTEMPTS = 6
MOST_FAILURES_IN_A_ROW = 5
LEAST_TOKENS = 2048  # a verdict on every statement, each with its reason
_VERDICT = re.compile(r'"(?:verdict|attributed|noncommittal)":(-?\d+)')


class JudgeError(Exception):
    """One measurement failed."""


class _JudgeLlm(InstructorBaseRagasLLM):  # type: ignore[misc]
    def __init__(self, llm: Llm) -> None:
        self._llm = llm
        self._failures = 0  # in a row

    def generate(self, prompt: str, response_model: Any) -> Any:
        if self._failures >= MOST_FAILURES_IN_A_ROW:
            raise JudgeError(f"Not asked, because {MOST_FAILURES_IN_A_ROW} calls in a row to the judge failed.")
        try:
            reply = self._llm.complete([{"role": "user", "content": prompt}])
        except LlmError as error:
            self._failures += 1
            raise JudgeError(re.sub("RAG_LLM_(BASE_URL|API_KEY)", r"RAG_JUDGE_\1", str(error))) from None
        self._failures = 0
        result = object_in(reply.text, response_model)
        if result is None:
            cause = "was cut at the token limit" if reply.cut_off else "was not the JSON that it was asked for"
            raise JudgeError(f"The judge's reply {cause}.")
        # ragas would count a verdict of 5 as true, or add it into the score.
        if not set(_VERDICT.findall(result.model_dump_json())) <= {"0", "1"}:
            raise JudgeError("The judge gave a verdict that is neither 0 nor 1.")
        if getattr(result, "question", None) == "":  # which ragas would score as 0
            raise JudgeError("The judge wrote no question for the answer.")
        return result

    async def agenerate(self, prompt: str, response_model: Any) -> Any:
        return self.generate(prompt, response_model)  # each measurement has a thread and an event loop of its own


class _Embeddings(BaseRagasEmbedding):  # type: ignore[misc]
    def __init__(self, embedder: Embedder) -> None:
        super().__init__()
        self._embedder = embedder

    def embed_text(self, text: str, **_: Any) -> Any:
        return self._embedder.query(text).tolist()

    async def aembed_text(self, text: str, **_: Any) -> Any:
        return self.embed_text(text)


class Judge:
    def __init__(self, evaluation: EvaluationSettings, settings: Settings, embedder: Embedder) -> None:
        assert evaluation.judge is not None
        settings = settings_for(evaluation.judge, settings, evaluation.judge_base_url, evaluation.judge_api_key)
        settings = settings.model_copy(update={"llm_temperature": 0})
        llm = Llm(evaluation.judge, settings, rate_limit_attempts=RATE_LIMIT_ATTEMPTS, least_tokens=LEAST_TOKENS)
        self._llm = _JudgeLlm(llm)
        self._embeddings = _Embeddings(embedder)

    def score(self, metric: str, question: str, answer: str, reference: str | None, contexts: list[str]) -> float:
        if not contexts:
            return 0.0  # nothing was retrieved, which is a true score and not a fault of the judge's
        measurement = {
            "faithfulness": lambda: Faithfulness(self._llm).ascore(question, answer, contexts),
            "answer_relevancy": lambda: AnswerRelevancy(self._llm, self._embeddings).ascore(question, answer),
            "context_precision": lambda: ContextPrecision(self._llm).ascore(question, reference, contexts),
            "context_recall": lambda: ContextRecall(self._llm).ascore(question, contexts, reference),
        }[metric]
        try:
            value = float(asyncio.run(measurement()).value)
        except ValueError as error:
            raise JudgeError(str(error)[:400]) from None
        lowest = -1 if metric == "answer_relevancy" else 0  # a mean of cosines
        if math.isnan(value):
            raise JudgeError("The judge found no statement to score.")
        if not lowest <= round(value, 6) <= 1:
            raise JudgeError(f"The score {value:g} is out of range.")
        return min(value, 1.0)
