"""The work that each kind of change costs."""

import errno
import os
import shutil
from pathlib import Path

import pytest

from rag_assets.chunking.chunkers import CHUNKERS
from rag_assets.stages import documents
from rag_assets.writing.state import read_state
from rag_assets.writing.table_edit import TableEdit
from rag_runtime import RagError
from tests.project import BREAD, OWLS, RETRIEVERS, TIDES, Project, prose

LONG = "# Log\n\n" + prose(1, 150)


@pytest.fixture
def built(project):
    project.write(owls=OWLS, bread=BREAD)
    project.put("sub/log.md", LONG)
    project.index()
    return project


def work(summary):
    return summary.parsed, summary.embedded


def test_no_change_writes_nothing_and_loads_no_model(built, monkeypatch):
    monkeypatch.setattr("rag_runtime.inference.session.Session.__init__", None)
    before = built.stored_files()
    assert not built.index().published
    assert built.stored_files() == before
    os.utime(built.docs / "owls.txt", (1e9, 1e9))
    summary = built.index()
    assert (summary.published, work(summary), summary.documents["unchanged"]) == (False, (0, 0), 3)


def test_one_sentence(built):
    built.put("sub/log.md", LONG[:9000] + LONG[9000:].replace(". ", ". A puffin landed on the mast. ", 1))
    summary = built.index()
    assert (summary.parsed, summary.documents["changed"]) == (1, 1)
    assert 1 <= summary.embedded <= 8
    assert "puffin" in built.open().search("puffin")[0].text


def test_renames_and_copies_embed_only_texts_whose_context_changed(built):
    built.index(chunkers=list(CHUNKERS))
    (built.docs / "sub/log.md").rename(built.docs / "diary.md")
    shutil.copy(built.docs / "diary.md", built.docs / "sub/twin.md")
    (built.docs / "bread.txt").rename(built.docs / "sub/bread.txt")
    assert work(built.index()) == (0, 0)
    (built.docs / "owls.txt").rename(built.docs / "birds.txt")  # its name is its title
    assert work(built.index()) == (0, 1)


def test_a_deleted_file_is_gone_everywhere_and_its_twin_stays(built):
    built.put("sub/owls.txt", OWLS)
    built.index()
    (built.docs / "owls.txt").unlink()
    summary = built.index()
    assert (work(summary), summary.documents["removed"]) == ((0, 0), 1)
    fresh = Project(built.root, "fresh")
    fresh.index()
    for retriever in RETRIEVERS:
        found = built.open().search("owls and ferries", 50, retriever=retriever)
        assert {"owls.txt", "sub/owls.txt"} & {passage.document for passage in found} == {"sub/owls.txt"}
        assert found == fresh.open().search("owls and ferries", 50, retriever=retriever)


def test_chunk_size_embeds_new_texts_only_and_is_remembered(built):
    before = {chunk[3:] for chunk in built.chunks()}
    summary = built.index(chunk_size=400)
    assert work(summary) == (0, len({chunk[3:] for chunk in built.chunks()} - before))
    assert summary.overrides == ["chunk_size is now 400; the store had 512."]
    assert not built.index().published


def test_readers_keep_the_old_model_until_the_new_one_is_whole(built, monkeypatch):
    reader = built.open()
    old = reader.release
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("tests.project.update_release", lambda *_: 1 / 0)
        built.index(embedder="intfloat/e5-small-v2")
    assert reader.release == old
    assert reader.search("birds of prey", retriever="dense")[0].score < 0.6
    assert work(built.index(embedder="intfloat/e5-small-v2")) == (0, 0)
    best = reader.search("birds of prey", retriever="dense")[0]
    assert (best.document, best.score > 0.7) == ("owls.txt", True)  # e5's cosines run high


def test_new_bytes_under_the_same_size_and_time_are_noticed(project, monkeypatch):
    monkeypatch.setattr("rag_assets.sources.scan.SMALLEST_REMEMBERED", 0)
    monkeypatch.setattr("rag_assets.sources.scan.SETTLED_NANOSECONDS", 0)
    path = project.put("owls.txt", OWLS)
    project.index()
    status = path.stat()
    path.write_text(OWLS.replace("voles", "moles"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert project.index().documents["changed"] == 1
    assert "moles" in project.open().text("owls.txt")


def test_a_file_that_changes_while_it_is_read_is_left_for_the_next_run(built, monkeypatch):
    scan = documents.scan

    def scan_then_edit(*arguments):
        found = scan(*arguments)
        built.write(owls="Third version.")
        return found

    built.write(owls=TIDES, a_twin=TIDES)
    with monkeypatch.context() as patch:
        patch.setattr(documents, "scan", scan_then_edit)
        assert "changed while" in built.index().warnings[0].reason
    assert (built.open().text("owls.txt"), built.open().text("a_twin.txt")) == (OWLS, TIDES)
    assert built.index().warnings == []
    assert built.open().text("owls.txt") == "Third version."


def test_a_file_that_turns_bad_leaves_the_index_and_is_not_tried_again(built):
    built.put("owls.txt", bytes(range(256)))
    assert [note.document for note in built.index().failures] == ["owls.txt"]
    assert "owls.txt" not in built.documents()
    built.write(tides=TIDES)
    assert built.index().parsed == 1


@pytest.mark.parametrize("rebuild", [False, True])
def test_an_io_error_is_not_a_deletion(built, monkeypatch, rebuild):
    def failing(function, name, code):
        def call(path, *arguments, **options):
            if not isinstance(path, int) and Path(path) == built.docs / name:
                raise OSError(code, os.strerror(code))
            return function(path, *arguments, **options)

        return call

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", failing(os.scandir, "sub", errno.EACCES))
        patch.setattr(Path, "open", failing(Path.open, "owls.txt", errno.EIO))
        summary = built.index(rebuild=rebuild)
    assert built.documents() == ["bread.txt", "owls.txt", "sub/log.md"]
    assert [note.document for note in summary.warnings] == ["owls.txt", "sub/log.md"]
    assert [note.document for note in summary.failures] == ["sub/"]
    assert read_state(built.store).listing.retry_at
    summary = built.index()
    assert (work(summary), summary.warnings, summary.failures) == ((0, 0), [], [])


def test_an_empty_or_missing_folder_is_refused(built):
    shutil.rmtree(built.docs)
    with pytest.raises(RagError, match="does not exist"):
        built.index(replace=True)
    built.put("stray.log", "left behind")
    with pytest.raises(RagError, match="is empty"):
        built.index()
    assert len(built.documents()) == 3
    assert built.index(replace=True).documents["removed"] == 3
    assert built.open().ask("What do owls hunt?").refused


def test_another_folder_is_refused_unless_it_is_the_same_one_moved(built):
    copy, other = built.root / "copy", built.root / "other"
    shutil.copytree(built.docs, copy)
    other.mkdir()
    (other / "tides.txt").write_text(TIDES)
    with pytest.raises(RagError, match="--replace"):
        built.index(docs=str(copy))
    shutil.rmtree(built.docs)
    with pytest.raises(RagError, match="--replace"):
        built.index(docs=str(other))
    assert work(built.index(docs=str(copy))) == (0, 0)
    built.index(docs=str(other), replace=True)
    assert built.documents() == ["tides.txt"]


def test_a_store_never_takes_over_a_folder_with_other_files(project):
    project.write(owls=OWLS)
    (project.path / "models").mkdir(parents=True)
    with pytest.raises(RagError, match="not a store"):
        project.index()


def test_a_store_inside_the_documents_folder_is_not_indexed(tmp_path):
    project = Project(tmp_path, "docs/store")
    project.write(owls=OWLS)
    project.index()
    summary = project.index()
    assert (summary.published, summary.failures) == (False, [])


def test_the_served_chunkers_are_those_last_named(built, monkeypatch):
    def served():
        contents = built.store.served().contents
        return list(contents.chunkers), contents.chunker

    built.index(chunkers=["recursive", "fixed"])
    built.write(tides=TIDES)
    built.index()
    assert served() == (["fixed", "recursive"], "recursive")
    with pytest.raises(RagError, match="no chunker 'structured' in this release"):
        built.open().search("owls", chunker="structured")
    monkeypatch.setenv("RAG_CHUNKER", "structured")
    built.index()
    assert served() == (["fixed", "recursive", "structured"], "structured")


@pytest.mark.parametrize("role", ["documents", "chunks_structured", "dense_structured", "sparse_structured"])
@pytest.mark.parametrize("in_mid_run", [False, True])
def test_rows_that_a_late_writer_doubled_are_made_again(project, monkeypatch, role, in_mid_run):
    project.write(owls=OWLS, bread=BREAD)
    project.index()
    table, append = project.table(role), TableEdit.append
    project.write(tides=TIDES)

    def overtaken(edit, rows):
        if edit.now().name == table.name:
            table.add(table.to_arrow())
        append(edit, rows)

    if in_mid_run:
        with monkeypatch.context() as patch, pytest.raises(RagError, match="Another writer"):
            patch.setattr(TableEdit, "append", overtaken)
            project.index()
    else:
        table.add(table.to_arrow())
    project.index()
    assert {ref.rows for ref in project.store.served().contents.tables().values()} == {3}
    assert {passage.text for passage in project.open().search("owls bread tides")} == {OWLS, BREAD, TIDES}
