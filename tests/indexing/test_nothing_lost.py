"""No command deletes a user's file, empties the index unasked, or loses what a missing record pointed to."""

import errno
import os
import shutil
from types import SimpleNamespace

import dagster as dg
import lancedb.table
import pytest

from rag_assets.defs import automation
from rag_assets.defs.definitions import defs
from rag_assets.evaluation.questions.table import question_path
from rag_assets.evaluation.scoring.retrieval_scores import score_retrieval
from rag_assets.releases.changes import pending
from rag_assets.releases.plan import plan
from rag_assets.writing.full_disk import RESERVE
from rag_runtime import RagError
from rag_runtime.store.local_files import LocalFiles
from tests.evaluation.sets import open_cell, report_on, write_set
from tests.indexing.test_releases import stored_anywhere
from tests.parsing.pdf_samples import BODY, Text, draw, encoded, photograph
from tests.project import BREAD, OWLS, TIDES, prose


def test_a_users_files_survive_in_every_folder_of_the_store(project, monkeypatch):
    monkeypatch.setenv("RAG_KEEP_RELEASES", "2")
    write_set(project, 3)
    project.index(chunkers=["fixed", "structured"])
    cell, questions = open_cell(project)
    score_retrieval(cell, questions)
    report_on(cell, questions)
    for folder in ("cache/batches", "cache/ocr", "reports/2024", "tables/notes_20261231.lance/data", "models/mine"):
        (project.path / folder).mkdir(parents=True)
    folders = [project.path, *filter(os.path.isdir, project.path.rglob("*"))]
    theirs = [folder / name for folder in folders for name in ("minutes.pdf", "essay.draft")]
    theirs += [
        project.path / name
        for name in (
            "releases/notes.json",
            "cache/notes.json",
            "reports/cells.csv",
            "tables/notes_20261231.lance/data/0.lance",
        )
    ]
    for path in theirs:
        path.write_text("Mine.")
    for text in (OWLS, BREAD, TIDES):
        project.write(other=text)
        project.index(chunkers=["structured"], rebuild=text == BREAD)
    project.prune()
    assert [path for path in theirs if not path.exists()] == []
    assert not any(b"Sourdough" in path.read_bytes() for path in project.stored_files())
    assert not (project.path / "reports/report.html").exists()
    cell, questions = open_cell(project)
    score_retrieval(cell, questions)
    with pytest.raises(RagError, match=r"cells\.csv is not an earlier report"):
        report_on(cell, questions)
    assert {path.read_text() for path in theirs} == {"Mine."}


@pytest.fixture
def share(project):
    """A folder whose documents are nearly all on a share."""
    project.write(owls=OWLS)
    for number in range(8):
        project.put(f"share/{number}.txt", prose(number, 3))
    project.index()
    return project.docs / "share"


def test_a_run_that_would_remove_most_documents_needs_replace(project, share):
    away = share.rename(project.root / "away")
    share.mkdir()
    with pytest.raises(RagError, match=r"remove 8 of 9 documents, 8 of them in share/.*--replace"):
        project.index()
    assert len(project.documents()) == 9
    away.replace(share)
    summary = project.index()
    assert (summary.published, summary.parsed, summary.embedded) == (False, 0, 0)

    shutil.rmtree(share)
    assert project.index(replace=True).documents["removed"] == 8
    project.roll_back()
    with pytest.raises(RagError, match="remove 8 of 9"):
        project.index()


def test_the_schedule_and_the_sensor_are_refused_too(project, share, monkeypatch):
    monkeypatch.setenv("RAG_STORE", str(project.path))
    shutil.rmtree(share)
    config = automation._run_request().run_config
    result = defs.resolve_job_def("reindex").execute_in_process(config, dg.DagsterInstance.ephemeral(), None, False)
    assert "remove 8 of 9" in result.get_step_failure_events()[0].step_failure_data.user_failure_data.description
    assert len(project.documents()) == 9


def test_a_damaged_list_of_documents_does_not_lift_the_guard(project, share):
    os.truncate(next(project.path.glob("tables/documents*/data/*")), 10)
    shutil.rmtree(share)
    with pytest.raises(RagError, match="remove 8 of 9"):
        project.index()


def test_moving_or_editing_every_document_removes_none(project, share):
    moved = share.rename(project.docs / "archive")
    assert project.index().published
    for path in moved.iterdir():
        path.write_text(f"{path.read_text()} Revised.")
    assert project.index().documents["changed"] == 8


def test_files_that_all_turn_unreadable_count_as_removed(project, share):
    for path in share.iterdir():
        path.write_text("")
    with pytest.raises(RagError, match=r"remove 8 of 9(.|\n)*share/0.txt: The file is empty"):
        project.index()


def test_a_first_run_does_not_publish_an_empty_index(project):
    project.put("broken.docx", "not a Word file")
    with pytest.raises(RagError, match=r"None of the 1 files(.|\n)*--replace(.|\n)*broken.docx: It"):
        project.index()
    assert project.store.pointer() is None
    assert project.index(replace=True).documents["failed"] == 1


@pytest.mark.parametrize("lost", [["current.json"], ["current.json", "work/current.json"], ["current.json", "work"]])
def test_a_lost_pointer_is_restored_with_the_kept_releases(project, lost):
    releases = []
    for text in (OWLS, BREAD, TIDES):
        project.write(note=text)
        releases.insert(0, project.index(chunk_size=300).release)
    for name in lost:
        (shutil.rmtree if name == "work" else os.unlink)(project.path / name)
    with pytest.raises(RagError, match="Run `rag index`"):
        project.open()
    assert pending(plan(project.request()))
    assert project.index().embedded == 0
    assert project.store.pointer().history[-3:] == releases
    assert project.store.served().contents.settings["chunk_size"] == 300
    project.roll_back(releases[-1])
    assert project.open().search("owls")[0].text == OWLS


def test_a_rollback_outlasts_a_damaged_pointer(project):
    project.write(owls=OWLS)
    first = project.index().release
    project.index(chunk_size=100)
    project.roll_back()
    (project.path / "current.json").write_text("{")
    project.index(unattended=True)
    assert project.store.served().contents.settings == project.store.release(first).contents.settings


@pytest.mark.parametrize("lost", ["work", "tables/questions_*", "tables/sparse_*"])
def test_the_gate_is_never_silently_off(project, lost, monkeypatch):
    monkeypatch.setenv("RAG_EVALUATION_CHARS", "50")
    write_set(project, 40)
    project.index(retriever="bm25")
    open_cell(project)
    for folder in project.path.glob(lost):
        shutil.rmtree(folder)
    project.index(retriever="dense", document_prefix="The same long preamble. " * 8)
    assert project.store.served().contents.retriever == "bm25"
    for pointer in project.path.rglob("current.json"):
        pointer.unlink()
    assert plan(project.request()).settings.retriever == "bm25"
    if lost == "work":
        with pytest.raises(RagError, match="Name it"):
            question_path(project.store, None)


def fill_the_disk(project, monkeypatch):
    """From now on a write fails unless it fits into what has been deleted since."""
    capacity = project.store.files.size()

    def free():
        return max(0, capacity - project.store.files.size())

    def needing(function, size):
        def call(*arguments, **options):
            if size(*arguments) > free():
                raise OSError(errno.ENOSPC, "No space left on device")
            return function(*arguments, **options)

        return call

    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free()))
    monkeypatch.setattr(LocalFiles, "write", needing(LocalFiles.write, lambda _, name, data: len(data)))
    monkeypatch.setattr(lancedb.table.LanceTable, "add", needing(lancedb.table.LanceTable.add, lambda _, b: b.nbytes))


@pytest.mark.parametrize("has_reserve", [True, False])
def test_prune_makes_room_on_a_full_disk(project, monkeypatch, has_reserve):
    project.write(secret="The password is zqxjkvwp.", log=prose(1, 300))
    project.index()
    (project.docs / "secret.txt").unlink()
    project.index()
    if not has_reserve:
        (project.path / RESERVE).unlink()
    before, size = project.open().search("ferry"), project.store.files.size()
    with monkeypatch.context() as patch:
        fill_the_disk(project, patch)
        if has_reserve:
            project.prune()
        else:
            with pytest.raises(RagError, match=r"earlier releases are erased.*Free about 1\.\d MB more"):
                project.prune()
    assert project.store.files.size() < size and len(project.store.pointer().history) == 1
    assert stored_anywhere(project, "zqxjkvwp") != has_reserve
    assert project.open().search("ferry") == before
    assert project.index().embedded == 0


def test_prune_keeps_the_descriptions_of_served_figures_only(project, llm):
    for name, turn in {"weir": 0, "secret": 180}.items():
        file = draw([Text(72, 150, BODY)])
        file[0].insert_image((72, 200, 372, 425), stream=encoded(photograph().rotate(turn)))
        project.put(f"{name}.pdf", file.tobytes())
        llm.script(f"A picture of the {name} zq{name}.")
        project.index(vision_llm="openai/eyes", verifier="none")
    (project.docs / "secret.pdf").unlink()
    project.index()
    project.prune()
    assert not stored_anywhere(project, "zqsecret")
    project.index(rebuild=True)
    assert len(llm.requests) == 2 and "zqweir" in project.open().text("weir.pdf")
