"""Answers through an LLM, and checks what it wrote."""

from collections.abc import Generator
from dataclasses import replace
from itertools import accumulate

from rag_runtime.answering.generation.checking import check, is_refusal
from rag_runtime.answering.generation.limits import Messages
from rag_runtime.answering.generation.llm import ContextTooLongError, Llm, Reply
from rag_runtime.answering.generation.prompts import Prompt, messages, without_frame
from rag_runtime.answering.markers import markers_in, resolved, settled
from rag_runtime.answering.pipeline import Draft
from rag_runtime.answering.replies import WHAT_TO_TRY, doubt_line, refused
from rag_runtime.errors import LlmError
from rag_runtime.inference.verifier import Verifier
from rag_runtime.results import Answer
from rag_runtime.retrieval.rewriting.rewrite import reworded


def generate(
    llm: Llm, prompt: Prompt, question: str, draft: Draft, budget: int, verifier: Verifier | None, *, stream: bool
) -> Generator[str, None, Answer]:
    """Has the LLM answer from the draft's passages. Yields text with its markers already checked.

    The reply ends with a line for each claim that the passages do not support, for callers that show only its text.
    A draft that was unsure becomes answered only if the reply passes every check and the doubt was not firm.
    """
    quoted, found = draft.answer, draft.answer.passages
    question = reworded(question, draft.other_forms)
    sent = found[: max(1, sum(total <= budget for total in accumulate(len(passage.text) for passage in found)))]
    while True:
        try:
            reply = yield from _with_resolved_markers(
                llm, messages(prompt, question, sent, draft.turns), len(sent), stream
            )
            break
        except LlmError as error:
            if not isinstance(error, ContextTooLongError) or len(sent) == 1:
                raise type(error)(str(error), found) from None
            sent = sent[: len(sent) // 2]

    text, invented = resolved(without_frame(reply.text), len(sent))
    if not text:
        raise LlmError(f"The LLM {llm.model} wrote nothing but markers. Ask again, or try another model.", found)
    warnings = list(quoted.warnings)
    if len(sent) < len(found):
        warnings.append(f"{len(found) - len(sent)} of {len(found)} passages were left out to fit the context budget.")
    if reply.cut_off:
        warnings.append("The reply was cut at the token limit. Raise RAG_LLM_MAX_TOKENS for all of it.")
    answer = replace(quoted, mode="generated", passages=sent, usage=reply.usage)
    if is_refusal(text):
        return refused(replace(answer, warnings=warnings), f"The LLM found no answer in the passages. {WHAT_TO_TRY}")
    warnings += [f"The marker [{number}] named no passage, and was removed." for number in dict.fromkeys(invented)]
    checked = check(text, sent, verifier)
    warnings += [*checked.miscited, *checked.objections]
    is_flawless = markers_in(text) and not (checked.miscited or checked.objections)
    reason = checked.doubt(question, quoted.citations) or ("" if is_flawless and not draft.is_firm else answer.reason)
    if note := "\n".join([doubt_line(reason)] * bool(reason) + checked.objections):
        yield f"\n\n{note}"
    return replace(
        answer,
        text=f"{text}\n\n{note}".rstrip(),
        status="unsure" if reason else "answered",
        reason=reason,
        claims=checked.claims,
        citations=checked.citations,
        warnings=warnings,
    )


def _with_resolved_markers(llm: Llm, prompt: Messages, passages: int, stream: bool) -> Generator[str, None, Reply]:
    pieces = llm.reply(prompt, stream=stream)
    received, shown = "", 0
    while True:
        try:
            received += next(pieces)
        except StopIteration as stop:
            if rest := resolved(without_frame(received), passages)[0][shown:]:
                yield rest
            reply: Reply = stop.value
            return reply
        if new := resolved(settled(without_frame(received, is_whole=False)), passages)[0][shown:]:
            shown += len(new)
            yield new
