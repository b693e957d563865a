import subprocess

import pytest

from rag_assets.cli.serving import serve
from rag_runtime import RagError
from tests.project import RAG
from tests.serving.live import QUESTION, client_for, free_port, loopback_client, problem, wait_for_health

TOKEN = "a-token-for-this-test"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


def test_on_loopback_only_loopback_and_listed_names_are_served(sample_store, monkeypatch):
    monkeypatch.setenv("RAG_SERVER_HOSTS", "Proxy.test, other.test")
    client = client_for(sample_store)
    for host in ("localhost", "LOCALHOST:1", "127.0.0.1:8000", "[::1]:8000", "proxy.test:443"):
        assert client.get("/health", headers={"Host": host}).status_code == 200, host
    for host in ("", "page.test", "localhost.page.test", "127.0.0.1.page.test", "page.test@localhost", "[::1"):
        assert problem(client.get("/health", headers={"Host": host})) == (400, "unknown_host"), host


def test_pages_of_other_origins_are_refused(sample_store):
    client = client_for(sample_store)
    assert client.get("/health", headers={"Origin": "http://127.0.0.1:8000"}).status_code == 200
    for headers in ({"Origin": "http://page.test"}, {"Origin": "http://127.0.0.1:9"}, {"Origin": "null"}, {"Sec-Fetch-Site": "cross-site"}):  # fmt: skip
        for method in ("GET", "OPTIONS"):
            response = client.request(method, "/v1/documents", headers=headers)
            assert problem(response) == (403, "cross_origin") and "access-control-allow-origin" not in response.headers


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "server.test"])
def test_any_other_address_needs_a_token_to_start(sample_store, monkeypatch, host):
    for binding in ("rag_assets.cli.serving.require_free_port", "uvicorn.run"):
        monkeypatch.setattr(binding, lambda *arguments, **options: pytest.fail("It went on to bind."))
    monkeypatch.setenv("RAG_SERVER_TOKEN", "")
    with pytest.raises(RagError, match="or RAG_SERVER_TOKEN"):
        serve(str(sample_store), host)


@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0"])
def test_a_token_is_required_wherever_it_is_set(sample_store, monkeypatch, host):
    monkeypatch.setenv("RAG_SERVER_TOKEN", TOKEN)
    client = client_for(sample_store, host)
    for path in ("/health", "/openapi.json", "/v1/documents"):
        assert client.get(path, headers=BEARER).status_code == 200
        for wrong in (b"", b"Bearer", b"Bearer \xe9", f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}"):
            response = client.get(path, headers={"Authorization": wrong})
            assert (*problem(response), response.headers["WWW-Authenticate"]) == (401, "unauthorized", "Bearer")
    named = client.get("/health", headers=BEARER | {"Host": "server.test"})
    assert named.status_code == (400 if host == "127.0.0.1" else 200)


def test_a_token_that_no_header_could_carry_is_refused_and_not_shown(sample_store, monkeypatch):
    monkeypatch.setenv("RAG_SERVER_TOKEN", "two words")
    with pytest.raises(RagError, match=r"RAG_SERVER_TOKEN.*no spaces") as raised:
        client_for(sample_store)
    assert "two words" not in str(raised.value)


def test_the_command_serves_without_the_pipeline(sample_store, tmp_path, monkeypatch):
    (tmp_path / ".env").write_text(f"RAG_SERVER_TOKEN={TOKEN}")
    for package in ("dagster", "torch", "pymupdf", "docling"):
        (tmp_path / f"{package}.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    port = free_port()
    command = [RAG, "serve", "--store", sample_store, "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            with loopback_client(port) as client:
                wait_for_health(client, process)
                assert client.get("/health").status_code == 401
                assert "£25" in client.post("/v1/query", json={"question": QUESTION}, headers=BEARER).json()["text"]
        finally:
            process.terminate()
        log = process.stdout.read()
    assert "POST /v1/query" in log and TOKEN not in log and "Traceback" not in log
