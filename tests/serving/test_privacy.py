"""No key is written down, and nothing leaves the machine."""

import json
import os
import re
import shutil
import subprocess
import sys
from ipaddress import ip_address

import lancedb
import pytest

from tests.project import OWLS, RAG, SAMPLE
from tests.scripted_llm import Reply

KEYS = {"RAG_LLM_API_KEY": "sk-own-5f1c9a7e3b2d4c60", "GEMINI_API_KEY": "provider-8d2e6b4a0c9f1735"}
QUESTION = "What do barn owls hunt?"
ADDRESS = re.compile(r'inet_addr\("([^"]+)"\)|inet_pton\(AF_INET6, "([^"]+)"')


def test_keys_in_dot_env_are_in_no_output_table_report_or_dagster_record(project, llm):
    (project.root / ".env").write_text("".join(f"{name}={key}\n" for name, key in KEYS.items()))
    llm.script(Reply(f"Rejected {' and '.join(KEYS.values())}", 401))
    project.write(owls=OWLS)
    question = {"question": QUESTION, "answer": "Voles.", "evidence": [{"document": "owls.txt", "quote": OWLS}]}
    (project.root / "questions.jsonl").write_text(json.dumps(question))
    runs = [
        project.rag("index", project.docs),
        project.rag("evaluate", "questions.jsonl", "--chunker", "structured", "--retriever", "bm25", check=False),
    ]
    assert f"Bearer {KEYS['RAG_LLM_API_KEY']}" in llm.requests[0]["headers"].values()
    runs.append(project.rag("ask", QUESTION, check=False))
    assert runs[-1].returncode == 1 and "Rejected *** and ***" in runs[-1].stderr

    written = {str(run.args): (run.stdout + run.stderr).encode() for run in runs}
    written |= {
        str(path): path.read_bytes() for path in project.root.rglob("*") if path.is_file() and path.name != ".env"
    }
    assert any(name.endswith(".html") for name in written) and any(name.endswith("runs.db") for name in written)
    # Lance may compress text, so its files' bytes are not enough.
    database, rows = lancedb.connect(project.path / "tables"), ""
    for path in (project.path / "tables").glob("*.lance"):
        for version in database.open_table(path.stem).list_versions():
            rows += str(database.open_table(path.stem, version=version["version"]).to_arrow().to_pylist())
    assert "Rejected *** and ***" in rows
    written["the tables' rows"] = rows.encode()
    assert [name for name, data in written.items() if any(key.encode() in data for key in KEYS.values())] == []


def addressed(log, *command):
    """Every IP address that the command, its threads, its native code and its children connect or send to."""
    calls = "trace=connect,sendto,sendmsg,sendmmsg"
    # With a proxy on loopback, or the hub switched off, a call home would not show.
    env = {
        name: value for name, value in os.environ.items() if not re.search("_PROXY$|OFFLINE|TELEMETRY", name.upper())
    }
    subprocess.run(["strace", "-f", "--seccomp-bpf", "-qq", "-e", calls, "-o", log, *command], env=env, check=True)
    assert "htons(53)" not in log.read_text(), "A name was looked up, perhaps through a resolver on loopback."
    return {ip_address(four or six) for four, six in ADDRESS.findall(log.read_text())}


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
@pytest.mark.usefixtures("sample_store")  # building it has cached the models
def test_indexing_and_asking_open_no_connection_beyond_loopback(project):
    log = project.root / "calls.txt"
    child = "import socket; socket.create_connection((server := socket.create_server(('127.0.0.1', 0))).getsockname())"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    assert addressed(log, sys.executable, "-c", parent) == {ip_address("127.0.0.1")}  # the watch itself works

    project.write(owls=OWLS)
    for name in ("operations/solar-array-care.md", "operations/battery-maintenance-manual.pdf"):
        shutil.copy(SAMPLE / name, project.docs)
    for arguments in (["index", project.docs], ["ask", QUESTION]):
        assert [one for one in addressed(log, RAG, *arguments, "--store", project.path) if not one.is_loopback] == []
    assert len(project.documents()) == 3
