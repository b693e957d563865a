import asyncio
from dataclasses import asdict

import pytest
from mcp import Client, StdioServerParameters

from rag_runtime import Index
from rag_runtime.server.mcp_tools import create_server
from rag_runtime.server.service import Service
from tests.project import RAG
from tests.scripted_llm import Reply
from tests.serving.live import QUESTION


def test_an_agent_can_list_search_ask_and_read_over_stdio(sample_store, sample, tmp_path):
    strays = []

    async def note(message):
        strays.append(message)  # a line that is not the protocol arrives here as an exception

    async def session():
        command = StdioServerParameters(command=str(RAG), args=["mcp", "--store", str(sample_store)], cwd=tmp_path)
        async with Client(command, message_handler=note) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                return result.content[0].text if result.is_error else result.structured_content

            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools] == ["search", "ask", "verify", "read", "list_documents"]
            assert all(tool.description and tool.output_schema and tool.annotations.read_only_hint for tool in tools)

            page = await call("list_documents", limit=2)
            assert (page["documents"], page["next_offset"]) == ([asdict(one) for one in sample.documents()[:2]], 2)
            passages = [  # the last digits of a score depend on the BLAS kernel, which the environment can choose
                asdict(one) | {"score": pytest.approx(one.score, abs=1e-5)}
                for one in sample.search("battery", 2, where={"format": "pdf"})
            ]
            found = await call("search", question="battery", k=2, where={"format": "pdf"})
            assert found == {"release": sample.release, "passages": passages}

            answer = await call("ask", question=QUESTION, history=[["Who may join?", "Residents."]])
            cited = answer["citations"][0]
            assert "£25" in answer["text"] and "£25" in cited["quote"]
            document, start, end = cited["document"], cited["start"], cited["end"]
            around = await call("read", document=document, start=start, end=end, margin=20)
            assert around["text"] == sample.text(document)[start - 20 : end + 20] and cited["quote"] in around["text"]
            assert (await call("read", document=document))["text"] == sample.text(document)[:1000]
            assert (await call("ask", question="Who wrote Hamlet?"))["refused"] is True
            unsure = await call("ask", question="What colour is the minibus?")
            assert (unsure["status"], unsure["refused"]) == ("unsure", False) and "colour" in unsure["reason"]
            assert (await call("ask", question="Which parts cost over £100?"))["mode"] == "computed"

            assert "not indexed" in await call("read", document="nope.txt")
            assert "Another release" in await call("read", document=document, release="earlier")
            assert "The fields are" in await call("search", question="battery", where={"nope": 1})
            assert "less than or equal to 100" in await call("search", question="battery", k=101)

    asyncio.run(session())
    assert strays == []


def test_an_llms_fault_is_a_tool_error_that_keeps_the_passages(sample_store, llm):
    llm.script(Reply(f"No entry to {llm.url}", 401))

    async def ask():
        async with Client(create_server(Service(Index.open(sample_store)))) as client:
            return await client.call_tool("ask", {"question": QUESTION})

    result = asyncio.run(ask())
    message = result.content[0].text
    assert result.is_error and "The LLM gave no answer" in message and "£25" in message and llm.url not in message
