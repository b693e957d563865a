"""Workers, servers and the coordinator fail in mid-run, and nothing is lost or doubled."""

import os
import re
import shutil
import signal
from contextlib import suppress

import pytest

from rag_runtime import Index
from rag_runtime.errors import StoreUnavailableError
from tests.cluster.services import wait_for
from tests.cluster.workers import assert_same, contents, refusal, summary, write_pdfs
from tests.project import OWLS


@pytest.fixture
def growing(cluster, corpus, project):
    """A reader on a first release, and a folder that has become the corpus since."""
    project.write(owls=OWLS)
    summary(cluster.index(project.docs))
    reader = Index.open(cluster.store)
    assert has_first_release(reader)
    (project.docs / "owls.txt").unlink()
    shutil.copytree(corpus, project.docs, dirs_exist_ok=True)
    return reader, project.docs


def has_first_release(reader):
    return [passage.document for passage in reader.search("What do owls hunt?")][:1] == ["owls.txt"]


def strike(worker, stage, signal_number):
    """Signals the worker while it has a batch of that stage, and returns the batch's name."""

    def in_hand():
        return re.search(rf"Took {stage} batch (\w+)\.\n\Z", worker.output)

    name = wait_for(in_hand, lambda: f"a {stage} batch in:\n{worker.output}")[1]
    os.killpg(worker.process.pid, signal_number)
    assert name not in worker.finished(stage)
    return name


def test_a_killed_workers_batch_is_done_again_and_a_frozen_workers_twice(cluster, growing, local_build):
    reader, docs = growing
    killed, frozen, steady = cluster.workers(3)
    run = cluster.index(docs)
    lost = strike(killed, "parse", signal.SIGKILL)
    assert has_first_release(reader)
    late = strike(frozen, "dense", signal.SIGSTOP)
    assert has_first_release(reader)
    summary(run)
    assert run.output.count("lost with its worker") == 2
    assert lost in frozen.finished("parse") + steady.finished("parse") and late in steady.finished("dense")

    os.killpg(frozen.process.pid, signal.SIGCONT)
    frozen.says(f"Finished dense batch {late}")
    assert cluster.staged() == []
    assert_same(contents(cluster.store), contents(local_build))
    wait_for(lambda: not has_first_release(reader), "the reader to follow")


@pytest.mark.parametrize("is_long", [False, True], ids=["brief", "until the run stops"])
def test_a_run_or_its_retry_outlasts_a_restart_of_s3(cluster, growing, local_build, s3_server, is_long):
    """Whether a brief outage stops the run depends on the request that it meets."""
    reader, docs = growing
    worker, _ = cluster.workers(2)
    run = cluster.index(docs)
    worker.says("Took dense")
    s3_server.kill()
    with suppress(StoreUnavailableError):
        assert has_first_release(reader)
    if is_long:
        assert run.status() == 1
    s3_server.start()
    if run.status():
        assert "AWS_ENDPOINT_URL" in refusal(run)
        assert has_first_release(reader)
        summary(cluster.index(docs))
    assert_same(contents(cluster.store), contents(local_build))
    wait_for(lambda: cluster.staged() == [], "the batches to be erased")  # the server replays its log after a restart


def test_a_run_outlasts_a_restart_of_redis_that_loses_the_queue(cluster, corpus, local_build):
    (worker,) = cluster.workers(1)
    run = cluster.index(corpus)
    strike(worker, "dense", signal.SIGSTOP)
    cluster.redis.kill()
    os.killpg(worker.process.pid, signal.SIGCONT)
    run.says("Redis at")
    worker.says("Could not report a batch")
    cluster.redis.start()
    summary(run)
    assert_same(contents(cluster.store), contents(local_build))
    assert cluster.staged() == []


def test_a_worker_whose_result_redis_refuses_goes_on_working(cluster, project):
    write_pdfs(project.docs, range(3))
    (worker,) = cluster.workers(1)
    cluster.redis.client.execute_command("ACL", "SETUSER", "default", "-publish")
    try:
        run = cluster.index(project.docs)
        worker.says("Could not report a batch")
    finally:
        cluster.redis.client.execute_command("ACL", "SETUSER", "default", "+publish")
    assert summary(run)["parsed"] == 3
    assert worker.output.count("Took parse") == 2


def test_a_killed_coordinators_batch_is_kept_for_the_next(cluster, project):
    write_pdfs(project.docs, range(3))
    cluster.store = str(project.path)  # a shared folder, whose lock is free as soon as its holder dies
    (worker,) = cluster.workers(1)
    run = cluster.index(project.docs)
    strike(worker, "parse", signal.SIGSTOP)
    run.kill()
    os.killpg(worker.process.pid, signal.SIGCONT)
    worker.says("Finished parse")
    assert summary(cluster.index(project.docs))["parsed"] == 3
    assert worker.output.count("Took parse") == 1


def test_ctrl_c_ends_the_run_and_its_retry_takes_up_the_staged_results(cluster, corpus, local_build):
    (worker,) = cluster.workers(1)
    run = cluster.index(corpus)
    name = strike(worker, "dense", signal.SIGSTOP)
    run.process.send_signal(signal.SIGINT)
    assert run.status() == 130 and "Traceback" not in run.output, run.output

    os.killpg(worker.process.pid, signal.SIGCONT)
    worker.says(f"Finished dense batch {name}")
    assert summary(cluster.index(corpus))["parsed"] == 0
    assert worker.output.count(f"Took dense batch {name}") == 1
    assert_same(contents(cluster.store), contents(local_build))
    assert cluster.staged() == []
