"""A cluster that is set up wrongly says how. The `cluster` fixture checks that no message holds a password."""

import shutil

import pytest

from rag_runtime.store.reader import Store
from tests.cluster.s3_server import free_ports
from tests.cluster.workers import refusal, summary
from tests.project import BREAD, OWLS, RAG, TIDES


@pytest.fixture
def docs(project):
    project.write(owls=OWLS, bread=BREAD, tides=TIDES)
    return project.docs


def test_a_run_waits_for_a_worker_but_not_for_ever(cluster, docs):
    message = refusal(cluster.index(docs, RAG_WORKER_TIMEOUT="1"))
    assert "`rag worker`" in message and "RAG_WORKER_TIMEOUT" in message
    assert cluster.staged() == [] and Store(cluster.store).served() is None

    # Celery's own variable must not lead the batches elsewhere.
    elsewhere = {"CELERY_BROKER_URL": cluster.redis.url.removesuffix("0") + "1"}
    run = cluster.index(docs, **elsewhere).says("There is no worker")
    cluster.workers(1)
    assert summary(run)["parsed"] == 3


def test_a_worker_without_tesseract_gets_no_batches(cluster, docs):
    assert shutil.which("tesseract")
    (unlike,) = cluster.workers(1, PATH=str(RAG.parent))
    assert "Tesseract missing (here: " in refusal(cluster.index(docs, RAG_WORKER_TIMEOUT="1"))
    cluster.workers(1)
    run = cluster.index(docs)
    assert summary(run)["parsed"] == 3
    assert "gets no batches" in run.output and "Took" not in unlike.output


def test_a_worker_that_cannot_reach_the_store_fails_the_run_and_no_file(cluster, docs):
    (worker,) = cluster.workers(1, AWS_SECRET_ACCESS_KEY="wrong")
    message = refusal(cluster.index(docs))
    assert "A batch failed on a worker" in message and "AWS_" in message
    assert Store(cluster.store).served() is None
    worker.process.terminate()
    worker.status()

    (docs / "tides.txt").unlink()
    assert summary(cluster.index(docs))["failures"] == []
    assert cluster.staged() == []  # nothing is left of the deleted file


def test_workers_need_no_database(cluster, docs, tmp_path):
    alone = {"DAGSTER_HOME": str(tmp_path / "plain"), "DAGSTER_POSTGRES_URL": None}
    (worker,) = cluster.workers(1, **alone)
    assert summary(cluster.index(docs, **alone))["parsed"] == 3 and worker.finished("parse")


def test_redis_and_postgres_that_are_down_or_refuse_are_named(cluster, docs):
    (closed,) = free_ports(1)
    redis, postgres = cluster.redis, cluster.postgres
    cases = [
        ({"RAG_BROKER": redis.url.replace(f":{redis.port}", f":{closed}")}, f"Redis at 127.0.0.1:{closed} cannot"),
        ({"RAG_BROKER": redis.url.replace("@", "x@")}, "refuses the password"),
        ({"DAGSTER_POSTGRES_URL": postgres.url.replace(f":{postgres.port}", f":{closed}")}, "Connection refused"),
        ({"DAGSTER_POSTGRES_URL": postgres.url.replace("+psycopg2", "")}, "postgresql+psycopg2://"),
        ({"DAGSTER_POSTGRES_URL": None}, "needs the variable DAGSTER_POSTGRES_URL"),
    ]
    for settings, words in cases:
        assert words in refusal(cluster.index(docs, **settings))
        assert "RAG_BROKER" not in settings or words in refusal(cluster.start("worker", **settings))
