"""What the dashboard says when something is missing, and how it is launched."""

import re
import subprocess
import sys

import pytest
from streamlit import net_util
from streamlit.delta_generator import DeltaGenerator
from streamlit.testing.v1 import AppTest
from streamlit.web import bootstrap
from streamlit.web.server.server_util import is_url_from_allowed_origins

from rag_assets.dashboard.launching import APP, launch
from tests.project import OWLS


@pytest.fixture
def visit(project, monkeypatch):
    monkeypatch.setenv("RAG_STORE", str(project.path))
    # Streamlit leaves its script as __main__, which worker processes of later tests would run.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    return lambda: AppTest.from_file(str(APP), default_timeout=90).run()


def shown(app, tab="Ask"):
    app.session_state["tab"] = tab
    assert not app.run().exception
    return "".join(element.proto.body for element in app.get("html"))


def test_without_a_store_each_tab_names_its_command(project, visit):
    app = visit()
    for tab in ("Ask", "Documents", "Compare"):
        assert f"rag index FOLDER --store {project.path}" in shown(app, tab)
    assert f"rag evaluate QUESTIONS --store {project.path}" in shown(app, "Evaluation")
    assert not project.path.exists()


def test_one_chunker_no_evaluation_and_bad_questions(project, visit):
    project.write(owls=OWLS)
    project.index()
    app = visit()
    for question, sign in (
        (" ", "The question is empty"),
        ("When do barn owls hunt?", "rag-reply answered"),
        ("When did barn owls hunt in 1850?", "Check the source, or ask again"),
        ("Who won the World Cup?", "rag-reply refused"),
    ):
        assert sign in shown(app.chat_input[0].set_value(question).run())
    assert "rag index --chunker all" in shown(app, "Compare")
    assert "Nothing has been evaluated yet" in shown(app, "Evaluation")


def test_damaged_files_are_named(project, visit):
    project.store.files.write("current.json", b"{")
    assert "current.json in the store" in shown(visit())
    (project.path / "current.json").unlink()
    project.store.files.write("reports/report.json", b"[]")
    assert "The report is damaged" in shown(visit(), "Evaluation")


def test_every_document_and_every_folder_above_one_can_be_picked(project, visit):
    for number in range(210):
        project.put(f"top/deep/{number}.txt", OWLS)
    project.index()
    app = visit()
    folders, documents, *_ = (box.options for box in app.multiselect)
    assert (folders, len(documents)) == (["top", "top/deep"], 210)
    assert shown(app, "Documents").count("<li>") == 50


@pytest.mark.parametrize(("host", "restricted"), [("127.0.0.1", True), ("::1", True), ("0.0.0.0", False)])
def test_launching_switches_off_what_calls_home(monkeypatch, host, restricted):
    options = {}
    monkeypatch.setattr(bootstrap, "load_config_options", options.update)
    monkeypatch.setattr(bootstrap, "run", lambda *arguments: None)
    for name in ("get_external_ip", "get_internal_ip"):
        monkeypatch.setattr(net_util, name, lambda: pytest.fail("An address was looked up."))
    launch(host, 8501)
    assert not is_url_from_allowed_origins("http://foreign.invalid")
    assert options["browser.gatherUsageStats"] is False
    assert ("server.allowedHosts" in options) == restricted


def test_the_dashboard_imports_nothing_of_the_pipeline():
    script = "import sys, rag_assets.cli.main, rag_assets.dashboard.app; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    pipeline = {f"rag_assets.{name}" for name in ("stages", "evaluation.scoring", "parsing", "defs")}
    assert not {"dagster", "torch", "docling", *pipeline}.intersection(loaded)


def test_the_answer_is_shown_as_it_is_written(project, llm, visit, monkeypatch):
    project.write(owls=OWLS)
    project.index()
    llm.script("At night [1].")
    app, sent, send = visit(), [], DeltaGenerator.html
    monkeypatch.setattr(DeltaGenerator, "html", lambda slot, body: sent.append(body) or send(slot, body))
    assert 'aria-label="Open source 1"' in shown(app.chat_input[0].set_value("When do barn owls hunt?").run())
    first, *drafts = re.findall(r'dir="auto"><p>(.*?)</p>', "".join(map(str, sent)))
    assert (first, len(drafts) > 2) == ("Searching…", True)
    assert all("At night [1].".startswith(draft) for draft in drafts)
