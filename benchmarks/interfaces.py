"""Times the same questions through Python, HTTP, MCP and the command line, and prints each median in milliseconds."""

import argparse
import asyncio
import json
import socket
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from statistics import median
from typing import Any

import httpx
from load import RAG, wait_until_up
from mcp import Client, StdioServerParameters
from running import rag

from rag_assets.evaluation.questions.files import read_questions
from rag_runtime import Index

Calls = dict[str, list[dict[str, Any]]]  # each feature's arguments, for one call after another
Interface = Callable[[str, dict[str, Any]], Awaitable[object]]
COLD_CALLS = 5


def calls(index: Index, questions: Sequence[str]) -> Calls:
    """Searches and answers get different questions, since the reranker remembers recent pairs."""
    found = [(question, index.search(question, retriever="dense")) for question in questions[::2]]
    return {
        "search": [{"question": question} for question in questions[::2]],
        "ask": [{"question": question} for question in questions[1::2]],
        "verify": [{"text": best.text[:300], "passages": [one.text for one in rest]} for _, (best, *rest) in found],
        "read": [{"document": best.document, "start": best.start, "end": best.end} for _, (best, *_) in found],
    }


async def medians(interface: Interface, planned: Calls) -> dict[str, float]:
    figures = {}
    for feature, each in planned.items():
        times = []
        for arguments in each:
            started = time.perf_counter()
            await interface(feature, arguments)
            times.append(time.perf_counter() - started)
        figures[feature] = round(1000 * median(times), 1)
    return figures


async def by_python(store: Path, planned: Calls) -> dict[str, float]:
    index = Index.open(store)

    async def call(feature: str, arguments: dict[str, Any]) -> object:
        return index.text(arguments["document"]) if feature == "read" else getattr(index, feature)(**arguments)

    return await medians(call, planned)


async def by_http(store: Path, planned: Calls) -> dict[str, float]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]

    async def call(feature: str, arguments: dict[str, Any]) -> object:
        route = {"ask": "query"}.get(feature, feature)
        sent = client.get("text", params=arguments) if feature == "read" else client.post(route, json=arguments)
        return (await sent).raise_for_status().json()

    with subprocess.Popen([RAG, "serve", "--store", store, "--port", str(port)], stdout=subprocess.DEVNULL) as server:
        try:
            wait_until_up(server, port)
            async with httpx.AsyncClient(base_url=f"http://127.0.0.1:{port}/v1/", timeout=60) as client:
                return await medians(call, planned)
        finally:
            server.terminate()


async def by_mcp(store: Path, planned: Calls) -> dict[str, float]:
    async def call(feature: str, arguments: dict[str, Any]) -> None:
        if (result := await client.call_tool(feature, arguments)).is_error:
            sys.exit(str(result.content))

    async with Client(StdioServerParameters(command=str(RAG), args=["mcp", "--store", str(store)])) as client:
        return await medians(call, planned)


async def by_command(store: Path, planned: Calls) -> dict[str, float]:
    async def call(feature: str, arguments: dict[str, Any]) -> object:
        return rag(feature, *arguments.values(), store=store)

    cold = {feature: planned[feature][:COLD_CALLS] for feature in ("search", "ask")}
    return await medians(call, cold | {"documents": [{}] * COLD_CALLS, "status": [{}] * COLD_CALLS})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("questions", type=Path)
    arguments = parser.parse_args()
    questions = [one.question for one in read_questions(arguments.questions)][:60]
    planned = calls(Index.open(arguments.store), questions)
    for name, measure in {"python": by_python, "http": by_http, "mcp": by_mcp, "command": by_command}.items():
        print(json.dumps({"interface": name} | asyncio.run(measure(arguments.store, planned))), flush=True)


if __name__ == "__main__":
    main()
