"""What the dashboard says when something is missing, and how it is launched."""

import re
import subprocess
import sys
from types import SimpleNamespace

import pytest
from streamlit import net_util
from streamlit.delta_generator import DeltaGenerator
from streamlit.testing.v1 import AppTest
from streamlit.web import bootstrap
from streamlit.web.server.server_util import is_url_from_allowed_origins

from rag_assets.dashboard.ask_tab import _answer_text
from rag_assets.dashboard.launching import APP, launch
from tests.project import OWLS


@pytest.fixture
def visit(project, monkeypatch):
    monkeypatch.setenv("RAG_STORE", str(project.path))
    # Streamlit leaves its script as __main__, which worker processes of later tests would run.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    return lambda: AppTest.from_file(str(APP), default_timeout=90).run()


def tabs(app):
    assert not app.exception
    return ["".join(element.proto.body for element in tab.get("html")) for tab in app.tabs]


def test_without_a_store_each_tab_names_its_command(project, visit):
    ask, compare, evaluation = tabs(visit())
    assert f"rag index FOLDER --store {project.path}" in ask
    assert compare == ask
    assert f"rag evaluate QUESTIONS --store {project.path}" in evaluation
    assert not project.path.exists()


def test_one_chunker_no_evaluation_and_bad_questions(project, visit):
    project.write(owls=OWLS)
    project.index()
    app = visit()
    _, compare, evaluation = tabs(app)
    assert "rag index --chunker all" in compare
    assert "Nothing has been evaluated yet" in evaluation
    assert "The question is empty" in tabs(app.button[0].click().run())[0]
    for question, state in (("When do barn owls hunt?", "answered"), ("Who won the World Cup?", "refused")):
        app.text_input[0].set_value(question)
        assert f"rag-answer {state}" in tabs(app.button[0].click().run())[0]


def test_damaged_files_are_named(project, visit):
    project.store.files.write("current.json", b"{")
    project.store.files.write("reports/report.json", b"[]")
    ask, _, evaluation = tabs(visit())
    assert "current.json" in ask and "rag index" in ask
    assert "The report is damaged" in evaluation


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
    pipeline = {f"rag_assets.{name}" for name in ("indexing", "evaluation", "parsing", "defs")}
    assert not {"dagster", "torch", "docling", *pipeline}.intersection(loaded)


def test_the_answer_is_shown_as_it_is_written(project, llm, visit, monkeypatch):
    project.write(owls=OWLS)
    project.index()
    llm.script("At night [1].")
    app, shown, send = visit(), [], DeltaGenerator.html
    monkeypatch.setattr(DeltaGenerator, "html", lambda slot, body: shown.append(body) or send(slot, body))
    app.text_input[0].set_value("When do barn owls hunt?")
    assert 'At night <a class="rag-marker" href="#source-1">1</a>.' in tabs(app.button[0].click().run())[0]
    drafts = re.findall(r'writing" dir="auto">(.*?)</div>', "".join(shown))
    assert len(drafts) > 2
    assert all("At night [1].".startswith(draft) for draft in drafts)


def test_claims_that_are_not_supported_are_marked_and_stay_text():
    text = "Owls hunt. <b>Owls swim.</b>"
    claims = [
        SimpleNamespace(verdict="supported", start=0, end=10),
        SimpleNamespace(verdict="contradicted", start=11, end=28),
    ]
    marked = '>Owls hunt. <mark class="contradicted" title="contradicted">&lt;b&gt;Owls swim.&lt;/b&gt;</mark>'
    assert marked in _answer_text(text, "unsure", claims=claims)
