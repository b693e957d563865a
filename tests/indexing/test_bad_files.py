import os
import sys
import time

import pytest

from rag_assets.parsing.formats import FORMATS
from tests.indexing.misbehaving import Misbehaving
from tests.project import BREAD, OWLS


def reasons(summary):
    return {note.document: note.reason for note in summary.failures}


def test_clutter_is_left_out_and_the_rest_is_listed(project):
    for name in (".hidden.txt", ".git/a.txt", "~$open.docx", ".~lock.a.txt#", "Thumbs.db", "drafts/a.txt", "a.log"):
        project.put(name, BREAD)
    project.put(".ragignore", "drafts/\r\n*.log\r\n".encode("utf-8-sig"))
    project.put("OWLS.TXT", OWLS)
    project.put("a.dwg", "old")
    os.mkfifo(project.docs / "pipe.txt")
    with project.put("huge.txt", "").open("wb") as file:
        file.truncate(2 * 1024**3)
    found = reasons(project.index())
    assert (project.documents(), list(found)) == (["OWLS.TXT"], ["a.dwg", "huge.txt", "pipe.txt"])
    assert ("not supported" in found["a.dwg"], "limit" in found["huge.txt"]) == (True, True)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_name_that_is_not_utf8_is_listed(project):
    project.put(os.fsdecode(b"caf\xe9.txt"), BREAD)
    assert "Rename" in reasons(project.index(replace=True))["caf\\xe9.txt"]


def test_links(project):
    project.write(owls=OWLS)
    (project.root / "outside").mkdir()
    (project.root / "outside/bread.txt").write_text(BREAD)
    targets = {"inside.txt": "owls.txt", "broken.txt": "gone", "self.txt": "self.txt", "up": ".", "out": "../outside"}
    for name, target in targets.items():
        (project.docs / name).symlink_to(target)
    found = reasons(project.index())
    assert project.documents() == ["inside.txt", "owls.txt"]
    for name, words in {
        "broken.txt": "does not exist",
        "self.txt": "loop",
        "up": "loops",
        "out": "RAG_FOLLOW_LINKS",
    }.items():
        assert words in found[name]
    project.index(follow_links=True)
    assert "out/bread.txt" in project.documents()
    (project.root / "outside").rename(project.root / "unmounted")
    assert [note.document for note in project.index().warnings] == ["out/bread.txt"]


def test_a_parser_that_crashes_hangs_or_swells_costs_one_file_and_is_tried_again_with_backoff(project, monkeypatch):
    monkeypatch.setitem(FORMATS, ".odd", Misbehaving("odd", "", 1))
    monkeypatch.setenv("RAG_PARSE_TIMEOUT", "4")
    for word in ("crash", "hang", "swell", "fine"):
        project.put(f"{word}.odd", word)
    found = reasons(project.index())
    assert project.documents() == ["fine.odd"]
    assert ("killed" in found["crash.odd"], "took over 4 s" in found["hang.odd"], "memory" in found["swell.odd"]) == (
        True,
    ) * 3

    for word in ("hang", "swell"):
        (project.docs / f"{word}.odd").unlink()
    assert [project.index().parsed for _ in range(2)] == [1, 0]
    monkeypatch.setenv("MENDED", "1")
    now = time.time
    monkeypatch.setattr(
        "rag_assets.stages.parsed.time", type("Later", (), {"time": lambda: now() + 61, "monotonic": time.monotonic})
    )
    assert project.index().documents["added"] == 1


def test_a_fault_of_the_machine_is_not_blamed_on_the_file(project, monkeypatch):
    project.write(owls=OWLS)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "rag_assets.parsing.text.plain_text", None)
        assert "cannot run on this machine" in reasons(project.index(replace=True))["owls.txt"]
    assert project.index().documents["added"] == 1


def test_a_longer_timeout_is_reason_to_try_again_at_once(project, monkeypatch):
    monkeypatch.setitem(FORMATS, ".odd", Misbehaving("odd", "", 1))
    monkeypatch.setenv("RAG_PARSE_TIMEOUT", "0.2")
    project.put("hang.odd", "hang")
    assert [project.index(replace=True).parsed for _ in range(3)] == [1, 1, 0]
    monkeypatch.setenv("MENDED", "1")
    monkeypatch.delenv("RAG_PARSE_TIMEOUT")
    assert project.index().documents["added"] == 1
