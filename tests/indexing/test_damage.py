"""Files of the store that are cut, altered or gone are noticed by the next run, and made again."""

import json
import os
import shutil

import pytest

from rag_assets.models.cache import converted
from rag_assets.releases.changes import nothing_to_do, pending
from rag_assets.releases.plan import plan
from rag_assets.settings import BuildSettings
from rag_runtime import RagError
from rag_runtime.store.local_files import LocalFiles
from tests.project import BREAD, OWLS, TIDES, Project


def altered(path):
    """Overwrites a few bytes in the middle, and leaves the size and the modification time as they were."""
    status, data = path.stat(), bytearray(path.read_bytes())
    middle = len(data) // 2
    data[middle : middle + 8] = bytes(byte ^ 0x01 for byte in data[middle : middle + 8])
    path.write_bytes(data)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def cut(path):
    os.truncate(path, path.stat().st_size // 2)


def found(project):
    return [(one.text, one.score) for one in project.open().search("What do owls hunt?")]


@pytest.fixture
def indexed(project):
    project.write(owls=OWLS)
    project.index()
    project.write(bread=BREAD)
    project.index()
    return project


@pytest.mark.parametrize(
    "files, damage, embedded",
    [
        ("models/*/model.onnx", cut, 0),
        ("models/*/model.onnx", altered, 0),
        ("tables/dense*/data/*", altered, 2),
        ("tables/dense*/data/*", os.unlink, 2),
        ("tables/chunks*/data/*", altered, 0),
        ("tables/parsed*/data/*", cut, 0),
        ("tables/documents*/_versions/*.manifest", cut, 0),
    ],
)
def test_the_next_run_mends_it(indexed, files, damage, embedded):
    before = found(indexed)
    for path in indexed.path.glob(files):
        damage(path)
    assert pending(plan(indexed.request())) and not nothing_to_do(plan(indexed.request()))
    assert indexed.index().embedded == embedded
    assert found(indexed) == before
    assert nothing_to_do(plan(indexed.request()))
    assert len(indexed.store.pointer().history) == (2 if "models" in files else 1)


def test_damage_is_neither_rolled_back_to_nor_copied_by_prune(indexed):
    for path in indexed.path.glob("tables/dense*/data/*"):
        altered(path)
    for command in (indexed.roll_back, indexed.prune):
        with pytest.raises(RagError, match="is damaged"):
            command()


def test_damage_does_not_let_the_schedule_undo_a_rollback(indexed):
    indexed.roll_back()
    for path in indexed.path.glob("tables/dense*/data/*"):
        altered(path)
    with pytest.raises(RagError, match="rolled back to is damaged"):
        indexed.index(unattended=True)
    assert indexed.documents() == ["owls.txt"]


def test_vectors_that_another_program_commits_are_never_published(indexed):
    indexed.table("dense_structured").update(values_sql={"vector": "array_repeat(CAST(0.05 AS FLOAT), 384)"})
    indexed.write(tides=TIDES)
    assert indexed.index().embedded == 1
    fresh = Project(indexed.root, "fresh")
    fresh.index()
    assert found(indexed) == found(fresh)


def test_an_untouched_file_is_not_read_again_and_a_copied_store_is_sound(indexed, monkeypatch):
    copy = Project(indexed.root, "copy")
    shutil.copytree(indexed.path, copy.path)
    assert not copy.index().published
    monkeypatch.setattr(LocalFiles, "sha256", lambda *_: pytest.fail("A file was read."))
    assert nothing_to_do(plan(copy.request())) and not copy.index().published


def test_check_finds_what_no_stamp_shows(indexed):
    assert indexed.json("status", "--check")["damage"] == []
    path, record = next(indexed.path.glob("tables/dense*/data/*")), indexed.path / "checksums.json"
    altered(path)
    name, checksums = path.relative_to(indexed.path).as_posix(), json.loads(record.read_text())
    checksums["files"][name][1] = indexed.store.files.walk("tables")[name].stamp  # as if the disk itself had failed
    record.write_text(json.dumps(checksums))
    result = indexed.rag("status", "--check", "--json", check=False)
    assert (result.returncode, json.loads(result.stdout)["damage"]) == (1, [f"{name} is altered."])
    assert "--rebuild" in result.stderr
    indexed.index(rebuild=True)
    assert "Nothing is damaged" in indexed.rag("status", "--check").stdout


@pytest.mark.parametrize("files", ["models/*/model.onnx", "tables/dense*/data/*"])
def test_what_was_cut_before_any_checksum_was_taken_is_mended(indexed, files):
    before = found(indexed)
    (indexed.path / "checksums.json").unlink()
    cut(next(indexed.path.glob(files)))
    indexed.index()
    assert found(indexed) == before


def test_a_damaged_model_in_the_machines_cache_is_converted_again(tmp_path, monkeypatch):
    name = BuildSettings.model_construct().reranker
    card, folder = converted(name, "reranker")
    monkeypatch.setattr("rag_assets.models.cache.user_cache_path", lambda _: tmp_path)
    altered(shutil.copytree(folder, tmp_path / "models" / folder.name) / "model.onnx")
    again, copy = converted(name, "reranker")
    assert (again, (copy / "model.onnx").read_bytes()) == (card, (folder / "model.onnx").read_bytes())
