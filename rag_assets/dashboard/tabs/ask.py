"""The Ask tab: a conversation, in which each reply can be checked and marked."""

from contextlib import closing
from typing import Any

import streamlit as st

from rag_assets.dashboard.rendering.markup import counted, rendered, show
from rag_assets.dashboard.rendering.text import reply_text
from rag_assets.dashboard.tabs.search_options import chosen_filter, described, filter_menu, options_menu
from rag_assets.dashboard.visit import Visit
from rag_assets.evaluation.questions.marks import Exchange, history_of
from rag_runtime import Answer, LlmError, RagError


def ask_tab(visit: Visit) -> None:
    index = visit.index

    def take_question() -> None:
        visit.failure = None
        visit.pending.append(st.session_state["question"])

    with st.bottom, st.container(key="asking"):
        st.chat_input("Ask a question", key="question", on_submit=take_question)
        with st.container(horizontal=True, gap="xsmall"):
            filter_menu(visit)
            options = options_menu(index, "Ask", index.settings.passages, has_chunker=True)
            st.button("New conversation", on_click=visit.start_afresh)
    with st.container(key="conversation"):
        if not (visit.exchanges or visit.pending or visit.failure):
            show("welcome", documents=index.manifest.contents.indexed)
        for exchange in visit.exchanges:
            st.html(_exchange(visit, exchange))
        while visit.pending:
            slot = st.empty()
            new = _answer(visit, visit.pending[0], options, slot)
            if new:
                slot.html(_exchange(visit, new))
            else:
                slot.empty()
        if visit.failure:
            show("failure", **dict(zip(("question", "reason", "passages"), visit.failure, strict=True)))


def _answer(visit: Visit, question: str, options: dict[str, Any], slot: Any) -> Exchange | None:
    """Streams the reply. If a click interrupts that, the question stays pending, and the next run asks it again."""
    written, exchange = "", None
    slot.html(rendered("waiting", question=question, written=written))
    try:
        where = chosen_filter()
        with closing(
            visit.index.stream(question, history=history_of(visit.exchanges), where=where, **options)
        ) as stream:
            for piece in stream:
                written += piece
                slot.html(rendered("waiting", question=question, written=written))
            exchange = Exchange(question, stream.answer, where, tuple(visit.exchanges), visit.index.restricted_to)
        visit.exchanges.append(exchange)
    except RagError as error:
        visit.failure = question, str(error), error.passages if isinstance(error, LlmError) else []
    visit.pending = visit.pending[1:]
    return exchange


def _exchange(visit: Visit, exchange: Exchange) -> str:
    is_earlier = exchange.answer.release != visit.index.release
    return rendered(
        "exchange",
        exchange=exchange,
        text=reply_text(exchange),
        scope=described(exchange.where),
        facts=_facts(exchange.answer) + ["from an earlier release"] * is_earlier,
        problem=visit.mark_problems.get(exchange.id),
        is_last=exchange is visit.exchanges[-1] and not visit.pending,
    )


def _facts(answer: Answer) -> list[str]:
    usage, facts = answer.usage, ["follow-up"] * answer.is_follow_up + [f"{answer.timings['total']:.2f} s"]
    if usage.prompt_tokens:
        facts.append(counted(usage.prompt_tokens + (usage.completion_tokens or 0), "token"))
    if usage.cost != 0:
        facts.append("cost unknown" if usage.cost is None else f"${usage.cost:.4f}")
    return facts
