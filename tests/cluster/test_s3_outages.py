"""A server that dies, falls silent or loses replies."""

import itertools
import os
import threading

import pytest

from rag_runtime.errors import StoreUnavailableError
from rag_runtime.inference.embedder import OnnxEmbedder
from tests.cluster.s3_checks import eventually, texts
from tests.cluster.s3_proxy import refusal
from tests.project import BREAD, OWLS, TIDES, prose


def assert_holds_once(project, expected):
    assert texts(project.open()) == sorted(chunk[-1] for chunk in project.chunks()) == expected
    assert {ref.rows for ref in project.store.served().contents.tables().values()} == {len(expected)}


def test_a_restart_in_mid_run_with_a_reader_querying(s3_project, s3_server, monkeypatch):
    def keep_asking():
        while not done.wait(0.05):
            try:
                seen.append(texts(index))
            except Exception as error:
                seen.append(type(error))

    os.environ["RAG_LEASE_SECONDS"] = "3"
    s3_project.write(owls=OWLS)
    first = s3_project.index().release
    index, seen, done, embed = s3_project.open(), [], threading.Event(), OnnxEmbedder.documents
    reader = threading.Thread(target=keep_asking)
    reader.start()
    try:
        s3_project.write(tides=TIDES)
        with monkeypatch.context() as patch, pytest.raises(StoreUnavailableError, match="try again"):
            patch.setattr(OnnxEmbedder, "documents", lambda *arguments: (s3_server.kill(), embed(*arguments))[1])
            s3_project.index()
        assert index.release == first
        with pytest.raises(StoreUnavailableError, match="does not answer"):
            s3_project.open()
        s3_server.start()
        summary = s3_project.index()
        eventually(lambda: seen[-1] == [OWLS, TIDES])
    finally:
        done.set()
        reader.join()
    assert (summary.published, summary.parsed) == (True, 0)
    assert all(outcome in ([OWLS], [OWLS, TIDES], StoreUnavailableError) for outcome in seen), seen
    assert_holds_once(s3_project, [OWLS, TIDES])


def test_a_reader_gives_up_on_a_silent_server_and_recovers(s3_project, s3_proxy, monkeypatch):
    monkeypatch.setattr("rag_runtime.store.following.FRESH_SECONDS", 0)
    monkeypatch.setattr("rag_runtime.store.s3_files.PRESUMED_UP_SECONDS", 0)
    s3_project.write(owls=OWLS)
    release = s3_project.index().release
    index, back = s3_project.open(), threading.Event()
    s3_proxy.handle = lambda request: (back.wait(), s3_proxy.forward(request))[1]
    try:
        assert index.release == release
        with pytest.raises(StoreUnavailableError, match="does not answer"):
            texts(index)
    finally:
        back.set()
    assert texts(index) == [OWLS]


def test_a_large_stores_reader_outlasts_a_refusal_and_a_prune(s3_project, s3_proxy, monkeypatch):
    def best(question):
        return [index.search(question, retriever=retriever)[0].text for retriever in ("bm25", "dense")]

    monkeypatch.setattr("rag_runtime.store.following.FRESH_SECONDS", 3600)
    s3_project.write(owls=OWLS, bread=BREAD, tides=TIDES, **{f"log{number}": prose(number, 40) for number in range(20)})
    s3_project.index(exact_up_to=256)
    assert s3_project.store.served().contents.chunkers["structured"].dense.index
    index = s3_project.open()
    assert best("barn owls") == [OWLS] * 2
    s3_proxy.handle = lambda request: (
        refusal(403, "AccessDenied") if ".lance/" in request.path else s3_proxy.forward(request)
    )
    for retriever in ("bm25", "dense"):
        with pytest.raises(StoreUnavailableError):
            index.search("sourdough yeast", retriever=retriever)
    s3_proxy.handle = s3_proxy.forward
    assert best("sourdough yeast") == [BREAD] * 2
    s3_project.prune()
    assert best("spring tides and the moon") == [TIDES] * 2


def test_writes_whose_replies_are_lost_count_once(s3_project, s3_proxy):
    def lose_first_replies(request):
        reply = s3_proxy.forward(request)
        is_conditional = "if-match" in request.headers or "if-none-match" in request.headers
        if not is_conditional or reply.status != 200 or lost.count(request.path) >= 2:
            return reply
        lost.append(request.path)
        return None

    lost = []
    s3_project.write(owls=OWLS)
    s3_proxy.handle = lose_first_replies
    assert s3_project.index().published
    for name in (".probe-", "rag-store.lock", "state.json", "current.json", ".manifest", "/tags/"):
        assert any(name in path for path in lost), name
    assert_holds_once(s3_project, [OWLS])


def test_a_run_that_is_cut_off_at_any_request_is_finished_by_the_next(s3_project, s3_proxy):
    def cut_off_after(count):
        passed = itertools.count()
        # A refusal, since clients would spend seconds on trying a dropped connection again.
        return lambda request: s3_proxy.forward(request) if next(passed) < count else refusal(403, "AccessDenied")

    os.environ["RAG_KEEP_RELEASES"] = "2"
    s3_project.write(owls=OWLS, changing=BREAD)
    s3_project.index()
    old, failures = [OWLS, BREAD], 0
    for count in range(5, 2000, 89):
        new = [OWLS, f"{TIDES} {count}"]
        s3_project.write(changing=new[1])
        s3_proxy.handle = cut_off_after(count)
        try:
            s3_project.index()
            break
        except StoreUnavailableError:
            failures += 1
        s3_proxy.handle = s3_proxy.forward_with_leases_expired
        assert texts(s3_project.open()) in (old, new), count
        s3_project.index()
        assert_holds_once(s3_project, old := new)
    assert failures > 3 and count < 1900
