"""`rag chat`, `rag documents` and `rag index --watch`."""

import json
import os
import pty
import select
import shutil
import subprocess
from importlib.metadata import version

from typer.testing import CliRunner

from rag_assets.cli.main import app
from tests.project import BREAD, OWLS, RAG, run_rag
from tests.serving.live import PATIENCE


def test_version_short_help_and_a_question_without_quotation_marks(sample_store):
    def shown(*arguments):
        return CliRunner().invoke(app, arguments).output

    assert shown("--version") == f"rag {version('rag-assets')}\n"
    assert "chat" in shown("-h") and "--watch" in shown("index", "-h")
    for command in ("ask", "search"):
        assert "£25" in shown(command, "how", "much", "does", "a", "share", "cost", "--store", str(sample_store))


def test_a_piped_conversation_follows_up_opens_citations_and_marks(sample_store, tmp_path):
    lines = [
        "How much does a share cost?", "/1", "/more", "/right", "/9", "and how many may I hold?", "/wrong 2",
        "/new", "/where format=pdf", "How much does a share cost?", "/missing",
    ]  # fmt: skip
    marks = tmp_path / "marks.jsonl"
    result = run_rag(
        "chat", "--store", sample_store, stdin="\n".join(lines), env={"RAG_MARKS": str(marks)}, check=False
    )
    assert (result.returncode, "no passage 9" in result.stderr) == (1, True)
    opened, read_on = (
        " ".join(result.stdout.split(f"> {line}\n")[1].split("\n> ")[0].split()) for line in ("/1", "/more")
    )
    assert "Interest on shares" in opened and read_on.startswith("member-handbook.md ### Withdrawing your money")
    right, wrong, missing = map(json.loads, marks.read_text().splitlines())
    assert "£25" in right["evidence"][0]["quote"]
    assert (wrong["history"][0][0], len(wrong["evidence"]), bool(wrong["wrong"])) == (lines[0], 1, True)
    assert (missing["answerable"], missing["where"], "history" in missing) == (
        False,
        {"format": {"in": ["pdf"]}},
        False,
    )

    result = run_rag("chat", "--json", "--store", sample_store, stdin=f"{lines[0]}\n\nWho won the World Cup?\n")
    assert [json.loads(line)["status"] for line in result.stdout.splitlines()] == ["answered", "refused"]


def test_on_a_terminal_the_up_arrow_brings_back_a_line_to_edit(sample_store):
    ours, theirs = pty.openpty()

    unread = bytearray()  # one read may bring a reply and the next prompt

    def read_until(text):
        while text not in unread:
            assert select.select([ours], [], [], PATIENCE)[0], unread
            unread.extend(os.read(ours, 4096))
        del unread[: unread.index(text) + len(text)]

    command, environment = (
        [RAG, "chat", "--store", sample_store],
        os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"},
    )
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment) as process:
        try:
            for keys, reply in ((b"/7\r", b"no reply yet"), (b"\x1b[A\x7fhelp\r", b"start afresh")):
                read_until(b"\x1b[?2004h")  # the line editor has taken the terminal
                os.write(ours, keys)
                read_until(reply)
            os.write(ours, b"/quit\r")
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()


def test_documents_lists_every_file_with_its_reasons(project):
    project.write(owls=OWLS)
    project.put("old/bread.html", f"<p>{BREAD}</p><p hidden>Not this.</p>")
    project.put("old/broken.pdf", "not a PDF")
    project.index()
    listed = {file["document"]: file for file in project.json("documents")}
    assert list(listed) == ["old/bread.html", "old/broken.pdf", "owls.txt"]
    assert (listed["old/broken.pdf"]["state"], listed["owls.txt"]["state"]) == ("failed", "indexed")
    assert [
        file["document"] for file in project.json("documents", "--where", "folder=old", "--where", "format=pdf")
    ] == ["old/broken.pdf"]
    shown = project.rag("documents", "--where", "state=failed").stdout
    assert "not a PDF" in shown and "owls" not in shown


def test_watch_follows_the_folder_outlives_a_fault_and_stops_cleanly(project):
    project.write(owls=OWLS)
    command = [RAG, "index", project.docs, "--store", project.path, "--watch", "--json", "--replace"]
    environment = os.environ | {"RAG_SENSOR_SETTLE": "0"}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment
    ) as process:
        try:
            assert json.loads(process.stdout.readline())["documents"]["added"] == 1
            shutil.move(project.docs, project.root / "away")
            assert any("does not exist" in line for line in process.stderr)
            (project.root / "away/bread.txt").write_text(BREAD)
            shutil.move(project.root / "away", project.docs)
            assert json.loads(process.stdout.readline())["documents"]["added"] == 1
            assert project.documents() == ["bread.txt", "owls.txt"]
            process.terminate()
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()
