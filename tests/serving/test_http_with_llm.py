import gc
import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from huggingface_hub import snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError

from tests.project import RAG
from tests.scripted_llm import Reply
from tests.serving.live import (
    PATIENCE,
    QUESTION,
    app_for,
    client_for,
    events,
    free_port,
    listening,
    loopback_client,
    problem,
    wait_for_health,
    wait_until,
)

ANSWER = "Shares cost £25 each [1].\n\nEvery member must hold at least four [1]."
KEY = "sk-not-a-real-key-0123456789"
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_pieces_add_up_to_the_answer_and_history_reaches_the_llm(sample_store, llm):
    llm.script(ANSWER)
    body = {"question": QUESTION, "history": [["Who may hold a share?", "Residents."]], "stream": True}
    *pieces, (name, answer) = events(client_for(sample_store).post("/v1/query", json=body))
    assert len(pieces) > 5 and {name for name, _ in pieces} == {"text"}
    assert (name, answer["text"], "".join(piece["text"] for _, piece in pieces)) == ("answer", ANSWER, ANSWER)
    assert answer["usage"] == {"prompt_tokens": 100, "completion_tokens": 20, "cost": None}
    assert [message["content"] for message in llm.requests[0]["messages"][1:3]] == body["history"][0]


@pytest.mark.parametrize("stream", [False, True])
def test_an_llms_fault_keeps_the_passages_and_shows_no_key_or_address(sample_store, sample, llm, monkeypatch, stream):
    monkeypatch.setenv("RAG_LLM_API_KEY", KEY)
    client = client_for(sample_store)
    for status, expected in {401: (502, "llm_failed"), 500: (502, "llm_failed"), 408: (504, "llm_timeout")}.items():
        llm.script(Reply(f"{KEY} at {llm.url}", status))
        response = client.post("/v1/query", json={"question": QUESTION, "stream": stream})
        assert problem(response) == expected
        assert KEY not in response.text and "127.0.0.1" not in response.text
        assert response.json()["release"] == sample.release
        assert [one["text"] for one in response.json()["passages"]] == [one.text for one in sample.search(QUESTION)]


def test_a_broken_stream_ends_with_an_error_event(sample_store, llm):
    llm.script(Reply(ANSWER, finish_reason=None))
    *pieces, (name, last) = events(
        client_for(sample_store).post("/v1/query", json={"question": QUESTION, "stream": True})
    )
    assert {name for name, _ in pieces} == {"text"}
    assert (name, last["error"]["code"], len(last["passages"])) == ("error", "llm_failed", 5)


def test_a_client_that_hangs_up_ends_the_llms_stream_and_frees_its_slot(sample_store, llm, monkeypatch):
    cut_off = threading.Event()

    def endless(handler, frame, reply):
        event = json.dumps(frame | {"choices": [{"index": 0, "delta": {"content": "word "}}]})
        with suppress(OSError):
            for number in range(10**6):
                handler.wfile.write(f"data: {event.replace('word', f'word{number}')}\n\n".encode())
                if cut_off.wait(0.02):
                    break
        cut_off.set()

    monkeypatch.setattr(llm.RequestHandlerClass, "_stream", endless)
    monkeypatch.setenv("RAG_SERVER_ANSWERS", "1")
    gc.disable()  # a chance collection would close the connection too
    try:
        with listening(app_for(sample_store)) as client:
            with client.stream("POST", "/v1/query", json={"question": QUESTION, "stream": True}) as response:
                lines = response.iter_lines()
                assert next(lines) == "event: text"
                assert problem(client.post("/v1/query", json={"question": QUESTION})) == (429, "busy")
            assert cut_off.wait(15)
            wait_until(lambda: client.post("/v1/query", json={"question": QUESTION}).status_code == 200)
    finally:
        gc.enable()
        cut_off.set()


def test_waiting_answers_hold_up_neither_searches_nor_health(sample_store, llm, monkeypatch):
    waiting, go_on = 42, threading.Event()  # more than the 40 threads that FastAPI shares
    llm.socket.listen(waiting)
    llm.script(lambda body: go_on.wait(PATIENCE) and ANSWER)
    monkeypatch.setenv("RAG_SERVER_ANSWERS", str(waiting))
    body = {"question": QUESTION, "k": 1}
    with listening(app_for(sample_store)) as client, ThreadPoolExecutor(waiting) as pool:
        client.post("/v1/search", json=body)  # the reranker remembers it, which spares the others the work
        answers = [pool.submit(client.post, "/v1/query", json=body) for _ in range(waiting)]
        try:
            wait_until(lambda: len(llm.requests) == waiting or any(answer.done() for answer in answers))
            assert client.get("/health").status_code == client.post("/v1/search", json=body).status_code == 200
            assert problem(client.post("/v1/query", json=body)) == (429, "busy")
            assert not any(answer.done() for answer in answers)
        finally:
            go_on.set()
        assert [answer.result().json()["text"] for answer in answers] == [ANSWER] * waiting


def test_it_streams_from_a_real_model(sample_store, monkeypatch):
    files = ["*.json", "merges.txt", "model.safetensors"]
    try:
        model = snapshot_download(SMALL_MODEL, allow_patterns=files, local_files_only=True)
    except LocalEntryNotFoundError:
        model = snapshot_download(SMALL_MODEL, allow_patterns=files)
    port = free_port()
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_DISABLE_UPDATE_CHECK", "1")
    monkeypatch.setenv("RAG_LLM", f"openai/{model}")
    monkeypatch.setenv("RAG_LLM_BASE_URL", f"http://127.0.0.1:{port}/v1")
    monkeypatch.setenv("RAG_LLM_MAX_TOKENS", "8")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    options = ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    with subprocess.Popen([RAG.with_name("transformers"), "serve", model, *options]) as process:
        try:
            with loopback_client(port) as client:
                wait_for_health(client, process)
            response = client_for(sample_store).post("/v1/query", json={"question": QUESTION, "k": 1, "stream": True})
        finally:
            process.kill()
    *pieces, (name, answer) = events(response)
    assert (name, answer["mode"]) == ("answer", "generated")
    assert len(pieces) > 1 and "".join(piece["text"] for _, piece in pieces) == answer["text"]
    assert answer["usage"]["prompt_tokens"] > 100 and 1 < answer["usage"]["completion_tokens"] <= 8
