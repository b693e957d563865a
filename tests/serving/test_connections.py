import socket
import time
from contextlib import suppress

import pytest
from fastapi import FastAPI, Response

from rag_runtime.server import connections
from tests.serving.live import PATIENCE, listening

LARGE = 50_000_000


@pytest.fixture
def client(monkeypatch):
    for name, seconds in {"IDLE_SECONDS": 0.5, "UNREAD_SECONDS": 0.5, "CHECKED_EVERY": 0.05}.items():
        monkeypatch.setattr(connections, name, seconds)
    app = FastAPI()
    app.get("/slow")(lambda: time.sleep(1.5))
    app.get("/large")(lambda: Response(bytes(LARGE)))
    with listening(app) as client:
        yield client


def connect(client):
    return socket.create_connection(("127.0.0.1", client.base_url.port), PATIENCE)


def received_until_closed(connection):
    size = 0
    with suppress(ConnectionError):
        while data := connection.recv(2**20):
            size += len(data)
    return size


@pytest.mark.parametrize("sent", [b"", b"GET /slow HT", b"GET /none HTTP/1.1\r\nHost: a\r\n\r\nGET /"])
def test_a_silent_client_is_dropped(client, sent):
    with connect(client) as connection:
        connection.sendall(sent)
        assert received_until_closed(connection) < 500


def test_a_client_that_drips_its_headers_is_dropped(client):
    with connect(client) as connection, pytest.raises(ConnectionError):
        connection.sendall(b"GET /slow HTTP/1.1\r\nA: ")
        for _ in range(PATIENCE * 10):
            connection.sendall(b"a")
            time.sleep(0.1)


def test_a_client_that_stops_reading_is_dropped(client):
    with connect(client) as connection:
        connection.sendall(b"GET /large HTTP/1.1\r\nHost: a\r\n\r\n")
        connection.recv(1)
        assert client.get("/slow").status_code == client.get("/slow").status_code == 200  # a slow reply is not idle
        assert received_until_closed(connection) < LARGE
