import json
import os
import shutil
import threading

import pytest

from rag_assets.chunking.chunkers import CHUNKERS
from rag_assets.releases.changes import pending
from rag_assets.releases.plan import plan
from rag_assets.releases.rollback import returning_documents
from rag_runtime import RagError
from rag_runtime.store.reader import TABLES
from tests.project import BREAD, OWLS, TIDES, prose

UPDATES = int(os.environ.get("TEST_UPDATES", 44))


def test_an_open_index_follows_and_a_pinned_one_does_not(project):
    project.write(owls=OWLS)
    first = project.index().release
    following, pinned = project.open(), project.open(release=first)
    project.write(tides=TIDES)
    second = project.index().release
    assert (following.release, len(following.search("tides"))) == (second, 2)
    assert (pinned.release, len(pinned.search("tides"))) == (first, 1)


def test_threads_never_see_two_releases_in_one_answer(project, monkeypatch):
    monkeypatch.setenv("RAG_KEEP_RELEASES", "2")

    def publish(number):
        project.write(**dict.fromkeys("abc", f"The harbour code is {number}."))
        return project.index().release

    codes = {publish(0): "0."}
    index, done, seen, errors = project.open(), threading.Event(), [], []

    def read():
        while not done.wait(0.02):
            try:
                answer = index.ask("What is the harbour code?")
                seen.append((answer.release, {passage.text.split()[-1] for passage in answer.passages}))
            except Exception as error:
                errors.append(error)

    threads = [threading.Thread(target=read) for _ in range(3)]
    for thread in threads:
        thread.start()
    try:
        for number in range(1, 7):
            codes[publish(number)] = f"{number}."
        project.prune()
        codes[index.release] = "6."
    finally:
        done.set()
        for thread in threads:
            thread.join()
    assert errors == []
    assert len({release for release, _ in seen}) > 2
    assert all(found == {codes[release]} for release, found in seen)


def test_a_reader_whose_release_is_removed_in_mid_query_starts_again(project, monkeypatch):
    project.write(owls=OWLS)
    project.index()
    index, read = project.open(), project.store.__class__.read

    def read_after_a_prune(*arguments):
        monkeypatch.undo()
        project.prune()
        return read(*arguments)

    monkeypatch.setattr(project.store.__class__, "read", read_after_a_prune)
    assert index.search("owls")[0].text == OWLS


def test_a_rollback_restores_settings_and_stands_until_something_changes(project, monkeypatch):
    project.write(owls=OWLS, log=prose(1, 30))
    first = project.index().release
    project.write(bread=BREAD)
    monkeypatch.setenv("RAG_CHUNK_SIZE", "200")
    project.index()
    project.roll_back()
    assert project.open().release == first
    assert pending(plan(project.request())) is None
    assert not project.index(unattended=True).published

    monkeypatch.delenv("RAG_CHUNK_SIZE")
    project.write(tides=TIDES)
    assert pending(plan(project.request()))
    summary = project.index(unattended=True)
    assert (summary.published, summary.embedded) == (True, 1)
    assert project.store.served().contents.settings["chunk_size"] == 512


def test_rollback_names_what_it_cannot_do(project):
    project.write(owls=OWLS)
    project.index()
    with pytest.raises(RagError, match="no earlier release"):
        project.roll_back()
    with pytest.raises(RagError, match="keeps no release"):
        project.roll_back("../current")


def test_disk_use_stays_bounded_over_many_updates(project):
    project.write(**{f"stays{number}": prose(number, 12) for number in range(20)})
    sizes = []
    for number in range(UPDATES):
        project.write(**{f"changes{number % 3}": prose(1000 + number, 2)})
        project.index()
        sizes.append(project.store.files.size(TABLES))
    assert max(sizes[-14:]) < 1.5 * max(sizes[:30]) < 8 * sizes[0]
    history = project.store.published().history
    assert len(history) == len(project.store.files.names("releases")) == 5
    assert all(project.open(release=release).search("ferry") for release in history)


def stored_anywhere(project, word):
    """In any file's bytes, or in any version of any table, which compression could hide from a byte search."""
    if any(word.encode() in path.read_bytes() for path in project.path.rglob("*") if path.is_file()):
        return True
    for name in project.store.files.names(TABLES):
        if name.endswith(".lance"):
            table = project.store.database.open_table(name.removesuffix(".lance"))
            for version in table.list_versions():
                table.checkout(version["version"])
                if word in str(table.to_arrow().to_pylist()):
                    return True
    return False


def test_after_prune_a_deleted_documents_text_is_nowhere(project):
    project.write(secret="The password is zqxjkvwp. Keep it safe.", **{f"log{n}": prose(n, 5) for n in range(20)})
    project.index(chunkers=list(CHUNKERS))
    (project.docs / "secret.txt").unlink()
    project.index(chunkers=["structured"])
    before = project.open().search("ferry")
    assert stored_anywhere(project, "zqxjkvwp")
    project.prune()
    assert not stored_anywhere(project, "zqxjkvwp")
    assert project.open().search("ferry") == before
    summary = project.index()
    assert (summary.published, summary.parsed, summary.embedded) == (False, 0, 0)


def test_a_newer_format_is_refused_by_readers_and_writers(project):
    project.write(owls=OWLS)
    path = project.path / f"releases/{project.index().release}.json"
    path.write_text(json.dumps({"format": 99, "something": "else"}))
    for action in (project.open, lambda: project.index(rebuild=True)):
        with pytest.raises(RagError, match=r"format 99.*Upgrade"):
            action()


def test_a_store_can_be_moved_and_can_lose_its_work_notes(project):
    project.write(owls=OWLS)
    project.index()
    project.path = project.path.rename(project.root / "moved")
    shutil.rmtree(project.path / "work")
    assert project.open().search("owls")[0].text == OWLS
    summary = project.index()
    assert (summary.parsed, summary.embedded) == (0, 0)


def test_rollback_skips_an_abandoned_release_and_escapes_a_damaged_one(project):
    project.write(owls=OWLS)
    first = project.index().release
    project.write(owls="Bad.")
    project.index()
    project.roll_back()
    project.write(owls=TIDES)
    (project.path / f"releases/{project.index().release}.json").unlink()
    with pytest.raises(RagError, match="--rebuild"):
        project.open()
    assert returning_documents(project.store, project.store.release(first)) == []
    project.roll_back()
    assert project.open().release == first
