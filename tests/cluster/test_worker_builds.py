"""Workers build what one machine builds."""

import os
import signal
from contextlib import suppress

import psutil
import pytest

from rag_runtime import Index
from tests.cluster.services import wait_for
from tests.cluster.workers import assert_same, contents, summary, write_pdfs
from tests.models.test_catalogue_models import masked_model  # noqa: F401
from tests.project import OWLS, SAMPLE, prose


def test_two_workers_share_a_build_on_s3_that_equals_the_local_one(cluster, corpus, local_build):
    workers = cluster.workers(2)
    done = summary(cluster.index(corpus))
    assert [failure["document"] for failure in done["failures"]] == ["damaged.docx"]
    assert_same(contents(cluster.store), contents(local_build))
    for stage in ("parse", "dense"):
        first, second = (worker.finished(stage) for worker in workers)
        assert first and second and not set(first) & set(second)
    assert cluster.staged() == []

    stored = cluster.postgres.everything()
    assert "dense_index" in stored
    secrets = cluster.redis.password, cluster.postgres.password, os.environ["AWS_SECRET_ACCESS_KEY"]
    in_redis = str([cluster.redis.client.get(key) for key in cluster.redis.client.scan_iter(_type="string")])
    assert "SUCCESS" in in_redis
    for private in (*secrets, prose(7, 1)[:20], "essential services"):
        assert private not in stored + in_redis + "".join(worker.output for worker in workers)

    for worker in workers:
        parsers = psutil.Process(worker.process.pid).children()
        worker.process.terminate()
        assert worker.status() == 0
        assert psutil.wait_procs(parsers, 60)[1] == []


def test_of_many_batches_only_a_few_wait_in_the_store(cluster, project):
    project.write(long="\n\n".join(f"Valve {number} was checked and sealed" for number in range(10_000)))
    (worker,) = cluster.workers(1)
    run, staged = cluster.index(project.docs), []

    def has_ended():
        staged.append(sum(name.endswith("input.arrow") for name in cluster.staged()))
        return run.process.poll() is not None

    wait_for(has_ended, "the run")
    assert summary(run)["embedded"] == 10_000
    assert 4 < max(staged) <= 8 < len(worker.finished("dense"))
    for number in (17, 5555, 9999):
        text = f"Valve {number} was checked and sealed"
        assert text in Index.open(cluster.store).search(text, k=1, retriever="dense")[0].text


@pytest.mark.filterwarnings("ignore")
def test_splade_runs_on_workers_and_a_small_update_needs_none(cluster, project, masked_model):  # noqa: F811
    project.write(long=prose(1, 120))
    (worker,) = cluster.workers(1)
    summary(cluster.index(project.docs, RAG_SPLADE=str(masked_model)))
    assert worker.finished("splade")
    worker.kill()
    project.write(owls=OWLS)
    assert summary(cluster.index(project.docs, RAG_WORKER_TIMEOUT="0"))["parsed"] == 1

    project.index(splade=str(masked_model), chunker="recursive", chunk_size=48, chunk_overlap=0, reranker="none")
    assert_same(contents(cluster.store, ["splade"]), contents(project.path, ["splade"]))


def test_on_a_worker_a_parser_that_crashes_or_overruns_costs_only_its_file(cluster, project):
    write_pdfs(project.docs, range(3))
    project.put("owls.txt", b"Barn owls hunt at dusk.")
    (worker,) = cluster.workers(1)
    failures = summary(cluster.index(project.docs, RAG_PARSE_TIMEOUT="0.001"))["failures"]
    assert failures and all("took over 0.001 s" in failure["reason"] for failure in failures)

    project.put("scan.pdf", (SAMPLE / "operations/fuel-tank-inspection.pdf").read_bytes())
    run = cluster.index(project.docs)

    def parser_of_the_scan():
        for child in psutil.Process(worker.process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if "--psm" in child.cmdline():
                    return child.parent()

    wait_for(parser_of_the_scan, "Tesseract to start").send_signal(signal.SIGKILL)
    (failure,) = summary(run)["failures"]
    assert failure["document"] == "scan.pdf" and "crashed or was killed" in failure["reason"]
    assert len(Index.open(cluster.store).documents()) == 4
    assert len(worker.finished("parse")) == 2
