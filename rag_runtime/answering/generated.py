"""Answers through an LLM, and checks what it wrote."""

from collections.abc import Generator
from dataclasses import replace
from itertools import accumulate

from rag_runtime.answering.conversation import Turn
from rag_runtime.answering.llm import ContextTooLongError, Llm, Messages, Reply
from rag_runtime.answering.markers import resolved, settled
from rag_runtime.answering.prompts import Prompt, messages
from rag_runtime.answering.verification import is_refusal, verify
from rag_runtime.errors import LlmError
from rag_runtime.results import REFUSAL, Answer


def generate(
    llm: Llm, prompt: Prompt, question: str, turns: list[Turn], draft: Answer, budget: int, *, stream: bool
) -> Generator[str, None, Answer]:
    """Fills in a draft that holds the passages. Yields text with its markers already checked."""
    found = draft.passages
    sent = found[: max(1, sum(total <= budget for total in accumulate(len(passage.text) for passage in found)))]
    while True:
        try:
            reply = yield from _with_resolved_markers(llm, messages(prompt, question, sent, turns), len(sent), stream)
            break
        except LlmError as error:
            if not isinstance(error, ContextTooLongError) or len(sent) == 1:
                raise type(error)(str(error), found) from None
            sent = sent[: len(sent) // 2]

    text, invented = resolved(reply.text, len(sent))
    if not text:
        raise LlmError(f"The LLM {llm.model} wrote nothing but markers. Ask again, or try another model.", found)
    warnings = list(draft.warnings)
    if len(sent) < len(found):
        warnings.append(f"{len(found) - len(sent)} of {len(found)} passages were left out to fit the context budget.")
    if reply.cut_off:
        warnings.append("The reply was cut at the token limit. Raise RAG_LLM_MAX_TOKENS for all of it.")
    answer = replace(draft, passages=sent, usage=reply.usage)
    if is_refusal(text):
        return replace(answer, text=REFUSAL, refused=True, warnings=warnings)
    warnings += [f"The marker [{number}] named no passage, and was removed." for number in dict.fromkeys(invented)]
    citations, doubts = verify(text, sent)
    return replace(answer, text=text, refused=False, citations=citations, warnings=warnings + doubts)


def _with_resolved_markers(llm: Llm, prompt: Messages, passages: int, stream: bool) -> Generator[str, None, Reply]:
    pieces = llm.reply(prompt, stream=stream)
    received, shown = "", 0
    while True:
        try:
            received += next(pieces)
        except StopIteration as stop:
            if rest := resolved(received, passages)[0][shown:]:
                yield rest
            reply: Reply = stop.value
            return reply
        if new := resolved(settled(received), passages)[0][shown:]:
            shown += len(new)
            yield new
