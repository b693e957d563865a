"""`rag ui` and `rag dashboard`, which have no login of their own."""

import json
import os
import signal
import subprocess
from contextlib import suppress

import httpx
import pytest
from typer.testing import CliRunner

from rag_assets.cli.main import app
from tests.project import OWLS, RAG
from tests.serving.live import PATIENCE, free_port, loopback_client, wait_until


@pytest.mark.parametrize("command, module", [("ui", "indexing"), ("dashboard", "dashboard")])
def test_an_address_beyond_loopback_needs_a_proxy(command, module, monkeypatch):
    def instead_of_listening(host, port):
        raise ConnectionError(host)

    monkeypatch.setattr(f"rag_assets.cli.{module}.require_free_port", instead_of_listening)
    monkeypatch.setenv("RAG_SERVER_TOKEN", "which-these-pages-do-not-check")
    for host in ("0.0.0.0", "::", ""):
        assert "no login" in str(CliRunner().invoke(app, [command, "--host", host]).exception)
    assert str(CliRunner().invoke(app, [command, "--host", "0.0.0.0", "--behind-proxy"]).exception) == "0.0.0.0"


def test_under_the_ui_flags_and_the_environment_beat_dot_env(project):
    project.write(owls=OWLS)
    settings = "RAG_STORE=other RAG_CHUNK_SIZE=100 RAG_DOCS=docs RAG_RERANKER=none DAGSTER_HOME=/nowhere"
    (project.root / ".env").write_text(settings.replace(" ", "\n"))
    port = free_port()
    selector = (
        '{repositoryLocationName: "rag_assets.defs.definitions", repositoryName: "__repository__", jobName: "reindex"}'
    )
    tags = 'executionMetadata: {tags: [{key: "dagster/partition", value: "structured"}]}'
    launch = {"query": f"mutation {{ launchRun(executionParams: {{selector: {selector}, {tags}}}) {{ __typename }} }}"}

    def has_launched():
        assert process.poll() is None
        with suppress(httpx.TransportError):
            return "LaunchRunSuccess" in json.dumps(client.post("/graphql", json=launch).json())

    command, environment = [RAG, "ui", "--store", "store", "--port", str(port)], {"RAG_CHUNK_SIZE": "300"}
    with subprocess.Popen(command, env=os.environ | environment, start_new_session=True) as process:
        try:
            with loopback_client(port) as client:
                wait_until(has_launched)
            wait_until(lambda: project.store.pointer() or (project.root / "other").exists())
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(PATIENCE)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    built = project.store.served().contents.settings
    assert (built["chunk_size"], built["reranker"], built["docs"]) == (300, "none", str(project.docs))
