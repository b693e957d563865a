"""An embedder and a reranker behind an API: the real small models on a loopback server, whose faults are scripted."""

import json
import math
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from rag_assets.stages import vectors
from rag_runtime import RagError
from rag_runtime.inference.api import client
from rag_runtime.inference.loading import load_model
from rag_runtime.store.reader import Store
from tests.indexing.test_releases import stored_anywhere
from tests.project import BREAD, OWLS

KEY = "zqxj-secret-key"
MODELS = {"embedder": "litellm:openai/minilm", "reranker": "litellm:hosted_vllm/marco"}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, request = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = 401 if self.headers["Authorization"] != f"Bearer {KEY}" else server.fault(request)
        if status:
            reply = {"error": {"message": f"Refused {self.headers['Authorization']}"}}
        elif "input" in request:
            server.batches.append(request["input"])
            found = server.embedder.documents(request["input"])[:, :: server.direction].tolist()
            data = [{"object": "embedding", "index": at, "embedding": vector} for at, vector in enumerate(found)]
            reply = {
                "object": "list",
                "model": "m",
                "data": data[::-1],
                "usage": {"prompt_tokens": 1, "total_tokens": 1},
            }
        else:
            logits = server.reranker.scores(request["query"], request["documents"])
            reply = {
                "results": [{"index": at, "relevance_score": 1 / (1 + math.exp(-one))} for at, one in enumerate(logits)]
            }
        self.send_response(status or 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def api(sample_store, monkeypatch):
    store = Store(sample_store)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.batches, server.fault, server.direction = [], lambda request: None, 1
        for role in MODELS:
            setattr(server, role, load_model(role, store.served().contents.models()[role], store, "cpu"))
            os.environ |= {
                f"RAG_{role.upper()}_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1",
                f"RAG_{role.upper()}_API_KEY": KEY,
            }
        monkeypatch.setattr(client, "FIRST_PAUSE", 0.001)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_store_records_the_model_and_no_key_and_answers_as_with_local_models(project, api):
    project.write(owls=OWLS, bread=BREAD)
    project.index()
    local = project.open().ask("When do barn owls hunt?")
    project.index(**MODELS)
    contents, answer = project.store.served().contents, project.open().ask("When do barn owls hunt?")
    assert (contents.embedder.name, contents.embedder.dimension, contents.format) == (MODELS["embedder"], 384, 2)
    assert (answer.text, answer.status, answer.relevance) == (
        local.text,
        "answered",
        pytest.approx(local.relevance, abs=0.05),
    )
    assert project.open().ask("Who won the World Cup?").refused
    assert not stored_anywhere(project, KEY) and not stored_anywhere(project, str(f":{api.server_port}"))
    assert not project.index().published and project.json("status", "--check")["damage"] == []

    api.direction = -1
    with pytest.raises(RagError, match="not the model that this store was built with"):
        project.open().search("owls")
    os.environ["RAG_EMBEDDER_API_KEY"] = "a-wrong-secret"
    with pytest.raises(RagError, match="Check RAG_EMBEDDER_API_KEY") as raised:
        project.open().search("owls")
    assert "a-wrong-secret" not in str(raised.value)
    del os.environ["RAG_EMBEDDER_BASE_URL"]
    with pytest.raises(RagError, match="Set RAG_EMBEDDER_BASE_URL"):
        project.open().search("owls")


def test_a_build_batches_outlasts_a_rate_limit_and_resumes_after_an_outage(project, api, monkeypatch):
    monkeypatch.setattr(vectors, "BATCH_TEXTS", 50)
    project.write(**{f"note{number}": f"Parcel {number} is on a shelf." for number in range(100)})
    limits = [429, 503]
    api.fault = lambda request: limits.pop() if limits else 500 if sum(map(len, api.batches)) >= 52 else None
    with pytest.raises(RagError, match="The embedder litellm:openai/minilm failed"):
        project.index(embedder=MODELS["embedder"])
    assert max(map(len, api.batches)) == 32
    api.fault = lambda request: None
    assert project.index(embedder=MODELS["embedder"]).embedded == 50
    assert project.open().search("Parcel 73 is on a shelf.", retriever="dense")[0].document == "note73.txt"
