"""One writer at a time, and what one that has lost its lease can no longer do."""

import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from rag_assets.releases.cleanup import clean_up
from rag_assets.writing.locks.holding import exclusive, is_held, require_held
from rag_assets.writing.locks.lease import Lease
from rag_assets.writing.recovery import move_pointer
from rag_assets.writing.writer import writing
from rag_runtime import RagError
from rag_runtime.errors import LeaseLostError
from rag_runtime.store.manifest import Pointer
from rag_runtime.store.reader import Store
from tests.cluster.s3_checks import eventually, texts
from tests.project import BREAD, OWLS, RAG, ROOT, TIDES, prose


def in_another_thread(action):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(action).result()


def take_and_release(location):
    with exclusive(Store(location), 0):
        pass


def pointing_at(release):
    return Pointer(current=release, history=[release])


@contextmanager
def process(*command, **variables):
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | variables
    with subprocess.Popen(command, env=environment, stdin=-1, stdout=-1, stderr=-1, text=True) as started:
        try:
            yield started
        finally:
            started.kill()


def test_a_lease_is_renewed_while_its_holder_lives_and_taken_once_it_is_dead(s3_project):
    program = (
        "import sys; from rag_assets.writing.locks.holding import exclusive; from rag_runtime.store.reader import Store\n"
        "with exclusive(Store(sys.argv[1]), 0): print(flush=True); input()"
    )
    s3_project.write(owls=OWLS)
    with process(sys.executable, "-c", program, s3_project.path, RAG_LEASE_SECONDS="3") as holder:
        holder.stdout.readline()
        with pytest.raises(RagError, match=f"held by process {holder.pid}"), exclusive(s3_project.store, 6):
            pass
        assert is_held(s3_project.store)
    assert s3_project.index().published
    assert not is_held(s3_project.store)


def test_a_thread_may_enter_again_and_checks_cost_no_request(s3_store, s3_proxy):
    with exclusive(Store(s3_store), 0):
        with exclusive(Store(f"{s3_store}/"), 0):
            pass
        s3_proxy.requests.clear()
        require_held(Store(s3_store))
        assert not s3_proxy.requests
        with pytest.raises(RagError, match="held by"):
            in_another_thread(lambda: take_and_release(s3_store))
    assert not is_held(Store(s3_store))


def test_one_of_many_contenders_gets_the_lease(s3_store):
    def contend(lease):
        start.wait()
        return lease.try_to_take()

    start = threading.Barrier(8)
    for _ in range(3):  # the first time it is created, and then replaced
        leases = [Lease(Store(s3_store).files, "a contender", 60) for _ in range(8)]
        with ThreadPoolExecutor(8) as pool:
            taken = list(pool.map(contend, leases))
        assert taken.count(True) == 1
        leases[taken.index(True)].release()


def test_expiry_goes_by_the_servers_clock(s3_store, s3_proxy):
    with exclusive(Store(s3_store), 0):
        s3_proxy.handle = lambda request: s3_proxy.forward(request).an_hour_earlier("date", "last-modified")
        assert is_held(Store(s3_store))
        s3_proxy.handle = s3_proxy.forward_with_leases_expired
        assert not is_held(Store(s3_store))


@pytest.mark.parametrize("is_first", [True, False], ids=["first write", "later write"])
@pytest.mark.parametrize("record", ["current.json", "work/state.json"])
def test_a_write_that_is_under_way_during_a_takeover_fails(s3_store, s3_proxy, record, is_first):
    def write(writer, value):
        if record == "current.json":
            move_pointer(writer.store, pointing_at(value))
        else:
            writer.state.candidate = value
            writer.save()

    def hold_back(request):
        if request.writes(record) and b"stale" in request.body:
            s3_proxy.handle = s3_proxy.forward_with_leases_expired
            with writing(Store(s3_store), 0) as successor:
                if not is_first:  # back to the very contents that the stale writer knows
                    write(successor, "other")
                    write(successor, "old")
        return s3_proxy.forward(request)

    s3_proxy.handle = hold_back
    with writing(Store(s3_store), 0) as writer:
        if not is_first:
            write(writer, "old")
        with pytest.raises(LeaseLostError):
            write(writer, "stale")
        with pytest.raises(LeaseLostError):
            require_held(writer.store)
    with writing(Store(s3_store), 0) as writer:
        pointer = writer.store.pointer()
        assert (pointer.current if pointer else writer.state.candidate) == (None if is_first else "old")


@pytest.mark.parametrize("cause", ["expired", "deleted by hand"])
def test_a_writer_whose_clock_missed_the_takeover_cannot_publish(s3_store, s3_proxy, cause):
    store = Store(s3_store)
    with exclusive(store, 0):
        if cause == "expired":
            s3_proxy.handle = s3_proxy.forward_with_leases_expired
        else:
            store.files.remove(["rag-store.lock"])
        in_another_thread(lambda: take_and_release(s3_store))
        with pytest.raises(LeaseLostError):
            move_pointer(store, pointing_at("stale"))
    assert store.pointer() is None


def test_a_writer_whose_clock_missed_the_takeover_deletes_nothing(s3_store, s3_proxy):
    with writing(Store(s3_store), 0) as writer:
        s3_proxy.handle = s3_proxy.forward_with_leases_expired
        in_another_thread(lambda: take_and_release(s3_store))
        writer.store.files.write("releases/successors.json", b"{}")
        with pytest.raises(LeaseLostError):
            clean_up(writer)
    assert writer.store.files.exists("releases/successors.json")


def test_a_write_that_its_writer_gave_up_on_cannot_arrive_under_the_next(s3_store, s3_proxy):
    store, held_back = Store(s3_store), []
    s3_proxy.handle = lambda request: (
        held_back.append(request) if request.writes("current.json") else s3_proxy.forward(request)
    )
    with pytest.raises(RagError, match="does not answer"), exclusive(store, 0):
        move_pointer(store, pointing_at("late"))
    s3_proxy.handle = s3_proxy.forward
    with exclusive(store, 0):
        assert s3_proxy.forward(held_back[0]).status == 412
    assert store.pointer() is None


def test_a_lease_that_ran_out_unnoticed_goes_on(s3_store, s3_proxy):
    def lose_replies(request):
        reply = s3_proxy.forward(request)
        return None if request.writes("rag-store.lock") else reply

    os.environ["RAG_LEASE_SECONDS"] = "2"
    store = Store(s3_store)
    with exclusive(store, 0):
        s3_proxy.handle = lose_replies  # so one renewal arrives unknown to its writer, and the rest fail
        eventually(lambda: not is_held(store))
        s3_proxy.handle = s3_proxy.forward
        move_pointer(store, pointing_at("mine"))
    assert store.published().current == "mine"


@pytest.mark.parametrize(
    "before",
    [
        "lancedb.table:LanceTable.add",
        "rag_assets.releases.publish.move_pointer",
        "rag_assets.releases.cleanup.erase",
        "lancedb.table:LanceTable.optimize",
    ],
)
def test_a_stopped_writer_that_resumes_changes_nothing_of_its_successors(s3_project, s3_server, before):
    s3_project.write(owls=OWLS)
    s3_project.index()
    s3_project.write(bread=BREAD)
    command = sys.executable, "-m", "tests.cluster.pausing_writer", s3_project.root, s3_project.path, before
    with process(*command, RAG_LEASE_SECONDS="2") as stale:
        assert os.WIFSTOPPED(os.waitpid(stale.pid, os.WUNTRACED)[1])
        s3_project.write(tides=TIDES)
        release = s3_project.index().release
        left = s3_server.objects(s3_project.path)
        stale.send_signal(signal.SIGCONT)
        assert "another writer" in stale.communicate()[1].lower()
    assert left.items() <= s3_server.objects(s3_project.path).items()
    assert s3_project.open().release == release
    assert texts(s3_project.open()) == [OWLS, BREAD, TIDES]
    (s3_project.docs / "owls.txt").unlink()
    assert s3_project.index().published
    assert [chunk[-1] for chunk in s3_project.chunks()] == texts(s3_project.open()) == [BREAD, TIDES]


def test_two_racing_commands_leave_one_whole_release(s3_project, project):
    project.write(owls=OWLS, log=prose(1, 200))
    command = RAG, "index", project.docs, "--store", s3_project.path, "--json"
    with process(*command, DAGSTER_HOME="one") as one, process(*command, DAGSTER_HOME="other") as other:
        outputs = [racer.communicate() for racer in (one, other)]
    assert one.returncode == other.returncode == 0, outputs
    summaries = [json.loads(output) for output, _ in outputs]
    assert sorted(summary["published"] for summary in summaries) == [False, True]
    assert [summary["release"] for summary in summaries] == s3_project.store.published().history * 2
    project.index()
    assert s3_project.chunks() == project.chunks()
