"""The app in process and on a loopback port, and a reader for its events."""

import json
import socket
import threading
import time
from contextlib import contextmanager

import httpx
import uvicorn
from fastapi.testclient import TestClient

from rag_runtime import Index
from rag_runtime.server.connections import ImpatientProtocol
from rag_runtime.server.http_app import create_app
from rag_runtime.server.service import Service
from rag_runtime.server.settings import ServerSettings
from rag_runtime.store.reader import Store

QUESTION = "How much does a share cost?"
PATIENCE = 120  # only so that a broken test ends


def app_for(store, host="127.0.0.1"):
    return create_app(Service(Index.open(store)), Store(store), ServerSettings.load(), host)


def client_for(store, host="127.0.0.1"):
    """Calls the app object. No socket is opened, whatever `host` is."""
    return TestClient(app_for(store, host), base_url="http://127.0.0.1:8000")


@contextmanager
def listening(app):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, http=ImpatientProtocol, ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            with loopback_client(listener.getsockname()[1]) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join(PATIENCE)


def loopback_client(port):
    return httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=PATIENCE, trust_env=False)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition):
    for _ in range(PATIENCE * 20):
        if condition():
            return
        time.sleep(0.05)
    raise AssertionError("It never happened.")


def wait_for_health(client, process):
    def answers():
        assert process.poll() is None, "The server has exited."
        try:
            return client.get("/health")
        except httpx.TransportError:
            return None

    wait_until(answers)


def events(response):
    assert response.headers["content-type"].startswith("text/event-stream"), response.text
    blocks = (block.split("\n") for block in response.text.removesuffix("\n\n").split("\n\n"))
    return [(name.removeprefix("event: "), json.loads(data.removeprefix("data: "))) for name, data in blocks]


def problem(response):
    """The status and code of an error, which must have the one shape."""
    body = response.json()
    assert (list(body), list(body["error"])) == (["error", "release", "passages"], ["code", "message"])
    return response.status_code, body["error"]["code"]
