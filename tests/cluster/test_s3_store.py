"""A store on S3 does what one in a folder does."""

import hashlib
import json
import os
import pickle
import shutil
import subprocess
import sys
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest
from platformdirs import user_cache_path
from streamlit.testing.v1 import AppTest

from rag_assets.dashboard.launching import APP
from rag_runtime import Index, RagError
from rag_runtime.store.location import open_files
from tests.cluster.s3_checks import eventually, texts
from tests.cluster.s3_server import BUCKET, free_ports
from tests.project import BREAD, OWLS, RAG, RETRIEVERS, SAMPLE, TIDES, Project, prose


def rankings(project):
    index = project.open()
    return [
        [(found.document, found.start, found.end, found.score) for found in index.search(question, retriever=retriever)]
        for question in ("How do owls hunt?", "winter diesel tariff", "When are spring tides?")
        for retriever in RETRIEVERS
    ]


def test_a_build_an_update_a_rollback_and_a_prune_rank_as_in_a_folder(s3_store, tmp_path):
    local, remote = Project(tmp_path), Project(tmp_path, s3_store)

    def update(project):
        project.write(tides=TIDES, log=prose(1, 30) + " The ferry is late.")
        (project.docs / "owls.txt").unlink(missing_ok=True)
        project.index()

    local.write(owls=OWLS, bread=BREAD, log=prose(1, 30))
    seen = []
    for step in (Project.index, update, Project.roll_back, Project.prune):
        step(local)
        step(remote)
        seen.append(rankings(remote))
        assert seen[-1] == rankings(local)
        assert remote.chunks() == local.chunks()
    assert seen[1] != seen[0] == seen[2] == seen[3]


def test_a_run_with_nothing_to_do_writes_only_its_lease(s3_project, s3_server):
    s3_project.write(owls=OWLS)
    s3_project.index()
    before = s3_server.objects(s3_project.path)
    assert not s3_project.index().published
    assert {name for name, _ in before.items() ^ s3_server.objects(s3_project.path).items()} == {"rag-store.lock"}


def test_prune_erases_a_removed_document_and_what_was_read_from_scans(s3_project, s3_server):
    def holding(words):
        names = [name for name in s3_server.objects(s3_project.path) if not name.startswith("models/")]
        return {name.partition("/")[0] for name in names if words in s3_project.store.files.read(name)}

    s3_project.write(owls=OWLS, secret="The vault code is zyxwvut.")
    scan = Path(shutil.copy(SAMPLE / "operations/fuel-tank-inspection.pdf", s3_project.docs))
    s3_project.index()
    scan.unlink()
    (s3_project.docs / "secret.txt").unlink()
    s3_project.index()
    assert holding(b"zyxwvut") == {"tables"}
    assert "cache" in holding(b"tank")  # which a parser's own process wrote
    s3_project.prune()
    assert holding(b"zyxwvut") == holding(b"tank") == set()
    assert texts(s3_project.open()) == [OWLS]


def test_the_commands(s3_project, s3_server):
    s3_project.write(owls=OWLS, bread=BREAD)
    first = s3_project.json("index", s3_project.docs)["release"]
    s3_project.write(tides=TIDES)
    s3_project.index()
    question = {"question": "How do barn owls find voles?", "evidence": [{"document": "owls.txt", "quote": OWLS}]}
    Path("questions.jsonl").write_text(json.dumps(question))
    options = "--chunker", "structured", "--retriever", "bm25", "--no-answers"
    report = Path(s3_project.json("evaluate", "questions.jsonl", *options)["report"])
    assert report.read_bytes() == s3_project.store.files.read("reports/report.html")

    reader = s3_server.environment("reader")
    assert s3_project.json("search", "yeast", env=reader)[0]["text"] == BREAD
    assert s3_project.json("ask", "When do owls hunt?", env=reader)["citations"][0]["passage"]["text"] == OWLS
    status = s3_project.json("status", env=reader)
    assert (status["store"], len(status["releases"])) == (s3_project.path, 2)
    assert status["disk_bytes"] > 10**7

    assert s3_project.json("rollback")["release"] == first
    assert s3_project.json("prune")["freed_bytes"] > 0
    assert s3_project.documents() == ["bread.txt", "owls.txt"]
    assert not report.exists()


def test_the_http_server_follows_releases_with_read_permission_only(s3_project, s3_server):
    def served():
        with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health") as reply:
            return json.load(reply)["release"]

    s3_project.write(owls=OWLS)
    first, (port,) = s3_project.index().release, free_ports(1)
    environment = os.environ | s3_server.environment("reader") | {"RAG_STORE": s3_project.path}
    with subprocess.Popen([RAG, "serve", "--port", str(port)], env=environment) as server:
        try:
            assert eventually(served) == first
            s3_project.write(tides=TIDES)
            second = s3_project.index().release
            assert eventually(lambda: served() == second)
        finally:
            server.kill()


def test_the_dashboard_names_the_url_and_then_shows_the_store(s3_project, monkeypatch):
    def visit():
        app = AppTest.from_file(str(APP), default_timeout=90).run()
        assert not app.exception
        return "".join(element.proto.body for element in app.get("html"))

    # Streamlit leaves its script as __main__, which worker processes of later tests would run.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    os.environ["RAG_STORE"] = s3_project.path
    assert f"rag index FOLDER --store {s3_project.path}" in visit()
    s3_project.write(owls=OWLS)
    assert s3_project.index().release in visit()
    os.environ["AWS_SECRET_ACCESS_KEY"] = "wrong"
    assert "does not accept the credentials" in visit()


def test_a_store_copied_from_a_folder_is_read_and_updated(project, s3_project):
    project.write(owls=OWLS)
    project.index()
    for path in filter(Path.is_file, project.path.rglob("*")):
        s3_project.store.files.write(path.relative_to(project.path).as_posix(), path.read_bytes())
    assert texts(s3_project.open()) == [OWLS]
    project.write(tides=TIDES)
    assert s3_project.index().embedded == 1
    assert texts(s3_project.open()) == [OWLS, TIDES]


@pytest.mark.parametrize("damaged", ["/data/", "/_versions/", "current.json"])
@pytest.mark.parametrize("damage", ["overwritten", "deleted"])
def test_damage_is_told_from_an_outage_and_repaired(s3_project, s3_server, damaged, damage):
    s3_project.write(owls=OWLS)
    s3_project.index()
    files = s3_project.store.files
    for name in [name for name in s3_server.objects(s3_project.path) if damaged in name]:
        files.write(name, b"damaged") if damage == "overwritten" else files.remove([name])
    files.write("rag-store.lock", b"damaged")  # so that the next writer also fences the pointer
    with pytest.raises(RagError, match="Run `rag index"):
        texts(s3_project.open())
    assert s3_project.index(rebuild=True).published
    assert texts(s3_project.open()) == [OWLS]


def test_the_next_run_mends_an_object_that_was_replaced(s3_project):
    s3_project.write(owls=OWLS)
    s3_project.index()
    files = s3_project.store.files
    for name in [name for name in files.walk("") if name.endswith(".onnx") or ("dense" in name and "/data/" in name)]:
        files.write(name, files.read(name)[:-1])
    assert s3_project.rag("status", "--check", check=False).stdout.count("is altered") == 2
    assert s3_project.index().embedded == 1
    assert texts(s3_project.open()) == [OWLS] and s3_project.json("status", "--check")["damage"] == []


@pytest.mark.parametrize("kind", ["folder", "s3"])
def test_files_behave_alike_in_both_kinds_of_store(kind, s3_store, tmp_path):
    files = pickle.loads(pickle.dumps(open_files(s3_store if kind == "s3" else tmp_path / "store")))
    assert (files.read("a"), files.exists("a"), files.names(""), files.size()) == (None, False, [], 0)
    for name in ("a/b/c", "a/d", "ab/c", "a.txt", "a.txt2"):
        files.write(name, b"12")
    assert open_files(str(files)).read("a/d") == b"12"
    assert (files.names(""), files.names("a")) == (["a", "a.txt", "a.txt2", "ab"], ["b", "d"])
    assert [files.exists(name) for name in ("a", "a/b", "a.txt", "a.t", "a/b/d")] == [True, True, True, False, False]
    assert (files.size("a"), files.size()) == (4, 10)
    assert (files.sha256("a/d"), files.sha256("absent")) == (hashlib.sha256(b"12").hexdigest(), None)
    stamp = files.walk("a")["a/d"].stamp
    files.write("a/d", b"345")
    assert files.walk("a")["a/d"].stamp != stamp
    files.remove([*files.walk("a"), "a.txt", "absent"])
    files.remove_empty("a")
    assert (files.exists("a"), files.read("a.txt"), files.size()) == (False, None, 4)


def test_more_objects_than_one_listing_holds(s3_store):
    files = open_files(s3_store)
    for number in range(1005):
        files.write(f"cache/{number}", b"1")
    assert len(files.names("cache")) == files.size("cache") == 1005
    files.remove(files.walk("cache"))
    assert not files.exists("cache")


def test_a_store_keeps_to_its_own_prefix(s3_project, s3_server):
    parent = s3_project.path.rpartition("/")[0]
    neighbours = ["store2/tables/x.lance/data", "store2/releases/a.json", "store.txt", "stor/cache/a"]
    for name in neighbours:
        open_files(parent).write(name, b"theirs")
    s3_project.write(owls=OWLS)
    s3_project.index()
    s3_project.prune()
    before = s3_server.objects(parent)
    assert {name for name in before if not name.startswith("store/")} == set(neighbours)
    for taken in (parent, f"{parent}/store2", f"s3://{BUCKET}"):
        with pytest.raises(RagError, match="holds other files"):
            Project(s3_project.root, taken).index()
    assert s3_server.objects(parent) == before


def test_a_prefix_that_was_emptied_takes_a_new_store(s3_project):
    s3_project.store.files.write("tables/old.lance/data", b"old")
    s3_project.store.files.remove(["tables/old.lance/data"])
    s3_project.write(owls=OWLS)
    assert s3_project.index().published


def test_a_reader_downloads_a_model_once_and_mends_its_copy(s3_project, s3_proxy, tmp_path):
    def downloads():
        s3_proxy.requests.clear()
        assert texts(s3_project.open()) == [OWLS]
        return sum(request.method == "GET" and request.path.endswith("/model.onnx") for request in s3_proxy.requests)

    s3_project.write(owls=OWLS)
    s3_project.index()
    os.environ["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    assert [downloads(), downloads()] == [1, 0]
    for path in (user_cache_path("rag-assets") / "downloaded").iterdir():
        path.write_bytes(path.read_bytes()[:-1] + b"?")
    assert [downloads(), downloads()] == [1, 0]

    os.environ["XDG_CACHE_HOME"] = str(s3_project.docs / "owls.txt")  # where nothing can be written
    assert downloads() == 1


def test_a_model_that_was_cached_while_damaged_is_fetched_again_once_repaired(s3_project, tmp_path):
    s3_project.write(owls=OWLS)
    s3_project.index()
    files, name = s3_project.store.files, f"models/{s3_project.store.served().contents.embedder.fingerprint}/model.onnx"
    os.environ["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    sound = files.read(name)
    files.write(name, b"damaged")
    with pytest.raises(RagError, match="--rebuild"):
        texts(s3_project.open())
    files.write(name, sound)
    assert texts(s3_project.open()) == [OWLS]


def test_a_reader_does_not_ask_for_the_pointer_at_every_call(s3_project, s3_proxy, monkeypatch):
    s3_project.write(owls=OWLS)
    first = s3_project.index().release
    index = Index.open(s3_project.path)
    with monkeypatch.context() as patch:
        patch.setattr("rag_runtime.store.following.FRESH_SECONDS", 3600)
        s3_proxy.requests.clear()
        assert {index.release for _ in range(20)} == {first}
        assert not s3_proxy.requests
        s3_project.write(tides=TIDES)
        s3_project.index()
        s3_project.prune()
        assert texts(index) == [OWLS, TIDES]  # its release is gone, so it asks at once
    s3_project.write(bread=BREAD)
    third = s3_project.index().release
    assert eventually(lambda: index.release == third)
