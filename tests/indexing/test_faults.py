import errno
import os
import shutil
import subprocess
import sys
import threading

import lancedb.table
import pytest

from rag_runtime import RagError
from rag_runtime.inference.embedder import OnnxEmbedder
from rag_runtime.store.local_files import LocalFiles
from rag_runtime.store.reader import Store
from tests.project import BREAD, OWLS, ROOT, TIDES, Project, prose

COMMIT_POINTS = [
    (LocalFiles, "write"),
    (LocalFiles, "remove"),
    (lancedb.db.LanceDBConnection, "create_table"),
    (lancedb.table.LanceTable, "add"),
    (lancedb.table.LanceTable, "delete"),
    (lancedb.table.LanceTable, "optimize"),
    (lancedb.table.Tags, "create"),
    (lancedb.table.Tags, "delete"),
]


class Crash(BaseException):
    pass


def fail_at(patch, number, error):
    """That commit and all later ones fail, as if the process had gone."""
    count = 0

    def guarded(function):
        def call(*arguments, **options):
            nonlocal count
            count += 1
            if count > number:
                raise error
            return function(*arguments, **options)

        return call

    for owner, name in COMMIT_POINTS:
        patch.setattr(owner, name, guarded(getattr(owner, name)))


def texts(project):
    return sorted(passage.text for passage in project.open().search("owls bread tides", retriever="hybrid_rrf"))


@pytest.mark.parametrize(
    "action, error, step",
    [
        (Project.index, Crash(), 1),
        (Project.index, OSError(errno.ENOSPC, "No space left on device"), 9),
        (Project.prune, Crash(), 4),
    ],
    ids=["crash", "full disk", "crash in prune"],
)
def test_a_failure_at_each_commit_point_loses_nothing(project, monkeypatch, action, error, step):
    monkeypatch.setenv("RAG_KEEP_RELEASES", "2")
    for version in ("First.", BREAD):
        project.write(owls=OWLS, bread=version)
        project.index(reranker="none")
    (project.docs / "bread.txt").unlink()
    project.write(tides=TIDES)
    old, new = sorted([OWLS, BREAD]), sorted([OWLS, TIDES])
    for number in range(0, 200, step):
        trial = Project(project.root, f"trial{number}")
        shutil.copytree(
            project.path, trial.path, copy_function=lambda a, b: (os.link if "onnx" in a else shutil.copy)(a, b)
        )
        try:
            with monkeypatch.context() as patch:
                fail_at(patch, number, error)
                action(trial)
        except Crash:
            pass
        except RagError as failure:
            assert "disk is full" in str(failure)
        else:
            break
        assert texts(trial) in (old, new), number
        trial.index()
        assert texts(trial) == new, number
    assert 20 < number < 190


def test_a_first_run_that_dies_at_any_commit_point_is_finished_by_the_next(tmp_path, monkeypatch):
    for number in range(0, 200, 3):
        project = Project(tmp_path, f"store{number}")
        project.write(owls=OWLS)
        try:
            with monkeypatch.context() as patch:
                fail_at(patch, number, Crash())
                project.index(reranker="none")
            break
        except Crash:
            project.index(reranker="none")
            assert texts(project) == [OWLS], number
            shutil.rmtree(project.path)
    assert 20 < number < 190


def test_an_interrupted_run_resumes_from_its_finished_batches(project, monkeypatch):
    monkeypatch.setattr("rag_assets.stages.vectors.BATCH_TEXTS", 10)
    project.write(log=prose(1, 120))
    embed, calls = OnnxEmbedder.documents, [1, 2]
    with monkeypatch.context() as patch, pytest.raises(IndexError):
        patch.setattr(OnnxEmbedder, "documents", lambda *arguments: (calls.pop(), embed(*arguments))[1])
        project.index()
    summary = project.index()
    assert (summary.parsed, summary.embedded) == (0, len(project.chunks()) - 20)


@pytest.mark.parametrize("damaged", ["tables/*/data/*", "tables/*/_versions/*", "models/*/*", "current.json", "work/*"])
def test_rebuild_repairs_damage(project, damaged):
    project.write(owls=OWLS)
    project.index()
    for path in project.path.glob(damaged):
        path.write_bytes(b"damaged")
    if damaged != "work/*":
        with pytest.raises(RagError, match="Run `rag index"):
            texts(project)
    summary = project.index(rebuild=True)
    assert (summary.published, summary.parsed, summary.embedded) == (True, 1, 1)
    assert texts(project) == [OWLS]


def test_a_second_writer_is_told_who_holds_the_store_or_waits(project, monkeypatch):
    project.write(owls=OWLS)
    program = (
        "import sys; from rag_assets.writing.writer import writing; from rag_runtime.store.reader import Store\n"
        "with writing(Store(sys.argv[1]), 0): print(flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", program, project.path], stdin=-1, stdout=-1) as holder:
        holder.stdout.readline()
        monkeypatch.setenv("RAG_LOCK_TIMEOUT", "0")
        with pytest.raises(RagError, match=f"held by process {holder.pid}"):
            project.index()
        monkeypatch.delenv("RAG_LOCK_TIMEOUT")
        threading.Timer(0.3, holder.kill).start()
        assert project.index().published


def test_kills_at_random_instants():
    script = ROOT / "benchmarks/kills.py"
    result = subprocess.run([sys.executable, script, "--kills", "2"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert '"kills": 2' in result.stdout


def test_a_prune_that_dies_between_two_batches_of_one_document_loses_no_chunk(project, monkeypatch):
    project.write(log=prose(1, 40))
    project.index()
    before, batches = project.chunks(), Store.batches

    def first_batch_only(store, ref, columns, rows):
        for batch in batches(store, ref, columns, 3):
            yield batch
            if ref.name.startswith("chunks"):
                raise Crash

    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(Store, "batches", first_batch_only)
        project.prune()
    project.index()
    assert project.chunks() == before
