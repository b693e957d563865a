import json

import pytest

from rag_assets.evaluation.questions.marks import MarkSettings
from rag_assets.settings import BuildSettings, EvaluationSettings, RunSettings
from rag_runtime import REFUSAL, Settings
from rag_runtime.inference.api.client import ApiSettings
from rag_runtime.server.settings import ServerSettings
from tests.project import BREAD, OWLS, ROOT, run_rag


def test_index_reports_each_file_and_strict_fails_on_one_that_is_not_indexed(project):
    project.write(owls=OWLS, empty="")
    project.put("deep/er/bread.MD", BREAD)
    project.put("broken.pdf", b"not a pdf")
    project.put("song.mp3", b"ID3")
    report = project.json("index", project.docs)
    assert list(report) == ["release", "published", "parsed", "embedded", "documents", "failures", "warnings"]
    assert (report["published"], report["parsed"], report["embedded"]) == (True, 4, 2)
    assert report["documents"] == {"added": 2, "changed": 0, "removed": 0, "unchanged": 0, "failed": 3}
    assert [failure["document"] for failure in report["failures"]] == ["broken.pdf", "empty.txt", "song.mp3"]
    assert project.documents() == ["deep/er/bread.MD", "owls.txt"]

    again = project.rag("index", "--strict", "--json", check=False)
    assert again.returncode == 1
    assert json.loads(again.stdout) == report | {
        "published": False, "parsed": 0, "embedded": 0, "documents": report["documents"] | {"added": 0, "unchanged": 2}
    }  # fmt: skip
    status = project.json("status")
    assert (status["release"], status["failures"]) == (report["release"], report["failures"])
    assert "song.mp3" in project.rag("status").stdout


@pytest.mark.parametrize(
    "arguments, env, message",
    [
        (["index", "nowhere"], {}, "does not exist"),
        (["index", "docs", "--chunker", "best"], {}, "no chunker 'best'"),
        (["index", "docs"], {"RAG_CHUNK_SIZE": "big"}, "RAG_CHUNK_SIZE"),
        (["index", "docs"], {"RAG_CHUNK_OVERLAP": "600"}, "must be less than"),
        (["index", "docs"], {"RAG_EMBEDDER": "nobody/nothing", "HF_HUB_OFFLINE": "1"}, "cannot be downloaded"),
        (["index", "docs"], {"RAG_RERANKER": "./nothing"}, "no folder"),
        (["ask", "owls"], {}, "no published store"),
        (["status"], {}, "no published store"),
        (["rollback"], {}, "no published store"),
        (["prune"], {}, "no published store"),
    ],
)
def test_a_mistake_gives_one_message_and_leaves_no_store(project, arguments, env, message):
    project.write(owls=OWLS)
    result = project.rag(*arguments, "--json", env=env, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr
    assert not project.path.exists()


def test_search_and_ask(sample_store):
    question = "How many litres of diesel were burned in 2025?"
    shown = run_rag("ask", question, "--store", sample_store).stdout
    assert "81,000" in shown
    assert "annual-report-2025.pdf, page 1" in shown
    refusal = json.loads(run_rag("ask", "Who won the World Cup?", "--store", sample_store, "--json").stdout)
    assert (refusal["refused"], refusal["text"]) == (True, REFUSAL)
    found = run_rag(
        "search", question, "-k", "2", "--where", "format=txt", "--json", env={"RAG_STORE": str(sample_store)}
    )
    assert [passage["metadata"]["format"] for passage in json.loads(found.stdout)] == ["txt", "txt"]
    assert "empty" in run_rag("ask", " ", "--store", sample_store, check=False).stderr


def test_a_documents_text_cannot_drive_the_terminal(project):
    project.put("[red]owls.txt", "Owls [bold]hunt[/wrong] :smile: at night. \x1b]0;title\x07")
    project.index()
    shown = project.rag("search", "owls").stdout
    assert "[red]owls.txt" in shown
    assert "[bold]hunt[/wrong] :smile:" in shown
    assert "\x1b" not in shown


def test_rollback_asks_before_it_brings_back_removed_documents(project):
    project.write(owls=OWLS, bread=BREAD)
    first = project.index().release
    (project.docs / "bread.txt").unlink()
    project.index()
    declined = project.rag("rollback", check=False)
    assert (declined.returncode, "bread.txt" in declined.stderr, project.documents()) == (1, True, ["owls.txt"])
    assert project.json("rollback", stdin="y\n") == {"release": first, "returned": ["bread.txt"]}
    assert project.json("prune")["release"] == project.open().release
    assert project.documents() == ["bread.txt", "owls.txt"]


def test_the_example_env_lists_every_setting_commented_out():
    lines = (ROOT / ".env.example").read_text().splitlines()
    assert all(line.startswith("#") for line in lines if line)
    listed = {line[2:].partition("=")[0] for line in lines if line.startswith("# RAG_")}
    assert listed | {"RAG_MLFLOW_TRACKING_URI"} == {
        f"RAG_{name.upper()}"
        for kind in (
            Settings,
            ApiSettings,
            BuildSettings,
            RunSettings,
            EvaluationSettings,
            MarkSettings,
            ServerSettings,
        )
        for name in kind.model_fields
    }
