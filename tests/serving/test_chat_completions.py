"""OpenAI's own client against the server, and the frameworks' retrievers."""

import asyncio
from contextlib import ExitStack

import openai
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from llama_index.core.llms import MockLLM
from llama_index.core.query_engine import RetrieverQueryEngine
from markdown_it import MarkdownIt

from rag_runtime.integrations import langchain, llamaindex
from rag_runtime.server.markdown import inert
from tests.scripted_llm import Reply
from tests.serving.live import QUESTION, app_for, listening


@pytest.fixture
def client(sample_store):
    def connect():
        return stack.enter_context(listening(app_for(sample_store)))

    with ExitStack() as stack:
        yield lambda: openai.OpenAI(base_url=f"{connect().base_url}/v1", api_key="unused", max_retries=0)


def said(*texts):
    return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]


def test_a_conversation_streamed_and_not(client):
    client = client()
    (model,) = client.models.list()
    create = client.chat.completions.create
    messages = [{"role": "system", "content": "Be brief."}, *said([{"type": "text", "text": QUESTION}])]
    whole = create(model=model.id, messages=messages, temperature=1)
    text = whole.choices[0].message.content
    assert "£25" in text and text.endswith("**Sources**\n\n- [1] member-handbook.md, Shares")
    assert (whole.rag["status"], whole.usage.total_tokens) == ("answered", 0)
    *chunks, last = create(model=model.id, messages=messages, stream=True, stream_options={"include_usage": True})
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == text
    assert (chunks[-1].choices[0].finish_reason, last.usage.total_tokens) == ("stop", 0)

    follow_up = create(model=model.id, messages=said(QUESTION, text, "How many of them may I hold?"))
    assert "800" in follow_up.choices[0].message.content
    assert "Try the words" in create(model=model.id, messages=said("Who won the World Cup?")).choices[0].message.content
    with pytest.raises(openai.UnprocessableEntityError, match="last message"):
        create(model=model.id, messages=said(QUESTION, text))


def test_an_llms_answer_streams_and_its_failure_is_an_error(llm, client):
    create = client().chat.completions.create
    llm.script("Shares cost £25 each [1].", Reply("No", 400))
    pieces = [chunk.choices[0].delta.content or "" for chunk in create(model="x", messages=said(QUESTION), stream=True)]
    assert len(pieces) > 5 and "".join(pieces).startswith("Shares cost £25 each [1].\n\n**Sources**")
    with pytest.raises(openai.InternalServerError, match="The LLM gave no answer"):
        create(model="x", messages=said(QUESTION), stream=True)


@example([" ```\n", "```\n", "![a](x)"])
@example(["```\n", "``` a\n", "```\n", "![a](x)"])
@given(
    st.lists(
        st.sampled_from(
            [
                "![a](x)",
                "<img src=x>",
                "[a](x)",
                "[a]: x",
                "[a]",
                "!",
                "\\",
                "`",
                "```",
                "```\n",
                "~~~",
                "\n",
                "\n\n",
                " ",
                "- ",
                "> ",
                "a",
            ]
        ),
        max_size=12,
    )
)
def test_no_text_becomes_an_image_a_link_or_a_tag_however_it_is_streamed(parts):
    text = "".join(parts)
    page = MarkdownIt().render(inert(text))
    assert "<img" not in page and "<a " not in page
    assert all(inert(text).startswith(inert(text[:end])) for end in range(len(text)))


def test_the_frameworks_retrievers(sample):
    (passage,) = sample.search(QUESTION, 1)
    retriever = langchain.RagRetriever(index=sample, k=1)
    chain = retriever | (
        lambda found: [(one.page_content, one.metadata["source"], one.metadata["start"]) for one in found]
    )
    assert (
        chain.invoke(QUESTION)
        == asyncio.run(chain.ainvoke(QUESTION))
        == [(passage.text, passage.document, passage.start)]
    )
    assert {one.metadata["format"] for one in retriever.invoke(QUESTION, k=3, where={"format": "pdf"})} == {"pdf"}

    retriever = llamaindex.RagRetriever(sample, 1)
    (node,) = asyncio.run(retriever.aretrieve(QUESTION))
    assert (node.text, node.score, node.node.ref_doc_id) == (passage.text, passage.score, passage.document)
    assert "£25" in str(RetrieverQueryEngine.from_args(retriever, llm=MockLLM()).query(QUESTION))
