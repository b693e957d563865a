"""A store and its history tell other users no more than the documents do, and forget what was deleted."""

import os
import shutil
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import dagster as dg
import pytest

from rag_assets.defs.instance import open_instance
from rag_assets.parsing import scratch
from rag_assets.releases.changes import nothing_to_do
from rag_assets.releases.plan import plan
from tests.project import BREAD, OWLS, TIDES, Project


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture
def public():
    """A project that every user can reach, which pytest's own folders are not."""
    umask = os.umask(0o022)
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o755)
        project = Project(Path(folder, "home"), "../store")
        project.put("hr/owls.txt", OWLS)
        yield project
    os.umask(umask)


@pytest.mark.parametrize(
    "place, given, expected",
    [
        ("docs", 0o755, 0o755),
        ("docs", 0o700, 0o700),
        ("docs", 0o750, 0o750),
        ("docs/hr", 0o711, 0o700),
        ("docs/hr/owls.txt", 0o600, 0o700),
        (".", 0o700, 0o700),
        (".", 0o711, 0o755),
    ],
)
def test_a_store_is_no_more_readable_than_its_documents(public, place, given, expected):
    (public.root / place).chmod(given)
    public.index(reranker="none")
    assert mode(public.path) == expected


def test_a_store_closes_when_its_documents_do_and_opens_only_on_purpose(public):
    public.index(reranker="none")
    public.docs.chmod(0o700)
    assert not nothing_to_do(plan(public.request()))
    public.index()
    public.docs.chmod(0o755)
    public.index()
    assert mode(public.path) == 0o700
    public.docs.chmod(0o700)
    for share_with, expected in {"group": 0o750, "everyone": 0o755, "none": 0o700}.items():
        public.index(share_with=share_with)
        public.index()
        assert mode(public.path) == expected


def test_history_is_private_and_forgets_a_deleted_files_name(project):
    home = Path(os.environ["DAGSTER_HOME"])
    home.mkdir(0o755)
    other = Project(project.root / "other")
    other.write(tides=TIDES)
    other.rag("index", other.docs)
    theirs = dg.MetadataValue.table([dg.TableRecord({"document": "theirs.txt"})])
    with open_instance(project.store) as instance:
        dg.materialize(
            [dg.asset(name="chunks")(lambda: dg.MaterializeResult(metadata={"rows": theirs}))], instance=instance
        )
    project.put("zqxlayoffs.docx", "not a Word file")
    assert "zqxlayoffs" in project.rag("index", project.docs, check=False).stderr
    project.write(owls=OWLS, zqxmerger=BREAD)
    project.rag("index", project.docs)
    assert [mode(home / name) for name in (".", "history", "storage")] == [0o755, 0o700, 0o700]

    for path in project.docs.glob("zqx*"):
        path.unlink()
    result = project.rag("prune")
    assert "Not erased" in result.stderr and "zqxmerger.txt" in result.stderr and "zqxlayoffs" in result.stderr
    project.rag("index")
    assert project.json("prune")["not_erased"] == []
    files = [path for folder in (home, project.path) for path in folder.rglob("*") if path.is_file()]
    assert [path for path in files if b"zqx" in path.read_bytes()] == []
    assert all(any(name in path.read_bytes() for path in files) for name in (b"tides.txt", b"theirs.txt"))
    with open_instance(project.store) as instance:
        assert instance.get_latest_materialization_event(dg.AssetKey("parsed_documents"))

    project.write(owls=TIDES)
    assert project.json("prune")["not_erased"] == ["owls.txt"]
    shutil.rmtree(project.docs)
    assert project.json("prune")["not_erased"] is None


def test_prune_erases_the_copies_that_a_killed_parser_left(project, tmp_path, monkeypatch):
    project.write(owls=OWLS)
    project.index()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(scratch, "_STARTING_SECONDS", -1)
    program = (
        "import os, rag_assets.parsing.scratch as s\nwith s.scratch_folder() as f: (f / 'page').touch(); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", program], env=os.environ | {"TMPDIR": str(tmp_path)}, check=True)
    assert len(list(tmp_path.glob("rag-scratch-*/page"))) == 1
    with scratch.scratch_folder() as in_use:
        project.prune()
        assert list(tmp_path.glob("rag-scratch-*")) == [in_use]
