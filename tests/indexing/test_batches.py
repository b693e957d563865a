"""Batches in the store, and the cluster's settings, without any server."""

import hashlib
import os
import shutil
import subprocess
import sys

import pyarrow as pa
import pytest
from pydantic import SecretStr

from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.formats import format_of
from rag_assets.parsing.jobs import Job, NotRead, parse_file
from rag_assets.workers.cluster import staging
from rag_assets.workers.cluster.batches import BatchParser, parse_through
from rag_assets.workers.cluster.broker import Broker
from rag_runtime import RagError
from rag_runtime.store.schemas import parsed_columns
from tests.project import BREAD, OWLS, ROOT, TIDES, run_rag


def shout(store, batch):
    return pa.table({"text": [text.upper() for text in batch["text"].to_pylist()]})


def staged(project, text=OWLS, **recipe):
    return staging.stage_batch(project.store, staging.with_recipe(pa.table({"text": [text]}), **recipe))


def test_a_batch_is_named_by_its_rows_and_recipe_and_done_once(project):
    name, is_done = staged(project)
    assert not is_done and len({name, staged(project, BREAD)[0], staged(project, timeout=1)[0]}) == 3
    assert [staging.work_on(project.store, name, shout) for _ in range(2)] == [1, 0]
    assert staged(project) == (name, True)
    assert staging.read_result(project.store, name)["text"].to_pylist() == [OWLS.upper()]


def test_a_worker_that_finishes_after_the_commit_leaves_no_text_behind(project):
    name, _ = staged(project)

    def overtaken(store, batch):
        staging.work_on(store, name, shout)
        staging.erase(store, name)
        return shout(store, batch)

    assert [staging.work_on(project.store, name, overtaken) for _ in range(2)] == [1, 0]
    assert project.store.files.names(staging.BATCHES) == []


def test_a_damaged_result_is_named_and_done_again(project):
    name, _ = staged(project)
    project.store.files.write(f"{staging.BATCHES}/{name}.result.arrow", b"ARROW1 cut off")
    with pytest.raises(RagError, match="damaged"):
        staging.read_result(project.store, name)
    assert staged(project) == (name, False)


def test_files_are_parsed_from_their_copies_and_one_that_changed_is_not_sent(project):
    paths = [project.put("a.md", f"---\nyear: 2026\ntags: [x]\n---\n# Owls\n\n{OWLS}"), project.put("b.txt", TIDES)]
    jobs = [
        Job(number, path, hashlib.sha256(path.read_bytes()).hexdigest(), 100, format_of(path.name))
        for number, path in enumerate(paths)
    ]
    expected = parse_file(jobs[0], ParseOptions())
    paths[1].write_text(BREAD)
    parser = BatchParser()

    def without_the_folder(batches):
        batches = list(batches)
        shutil.rmtree(project.docs)
        return (parser(project.store, batch) for batch in batches)

    [(_, parsed)], [(changed, outcome)] = parse_through(without_the_folder, jobs, ParseOptions(), 60)
    parser.stop()
    assert parsed.fields == {"year": 2026, "tags": ["x"]} and parsed_columns(parsed) == parsed_columns(expected)
    assert changed == jobs[1] and isinstance(outcome, NotRead)


@pytest.mark.parametrize(
    "url",
    ["hunter2", "amqp://:hunter2@127.0.0.1", "redis://:hunter2@", "redis://:hunter2/x@127.0.0.1", "redis://:hunter2#@127.0.0.1", "redis://127.0.0.1?password=hunter2"],
)  # fmt: skip
def test_a_bad_broker_is_refused_without_showing_it(url):
    with pytest.raises(RagError, match="RAG_BROKER must look like") as caught:
        Broker(SecretStr(url))
    assert "hunter2" not in str(caught.value)


def test_tls_checks_the_certificate():
    assert Broker(SecretStr("rediss://127.0.0.1:1/0")).celery_app().conf.broker_url.endswith("ssl_cert_reqs=required")


def test_a_worker_needs_a_broker():
    assert "needs RAG_BROKER" in run_rag("worker", check=False).stderr


def without_the_cluster_extra(*arguments):
    hidden = ["celery", "dagster_postgres", "kombu", "psycopg2", "redis"]
    program = f"import sys; sys.modules |= dict.fromkeys({hidden}); from rag_assets.cli.main import run; run()"
    return subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True)


def test_only_a_cluster_needs_the_cluster_extra(project, monkeypatch):
    project.write(owls=OWLS, bread=BREAD, tides=TIDES)
    assert "3 files parsed" in without_the_cluster_extra("index", "docs").stdout
    monkeypatch.setenv("RAG_BROKER", "redis://127.0.0.1:1/0")
    assert '"cluster" extra' in without_the_cluster_extra("worker").stderr
    assert 'RAG_BROKER needs the "cluster" extra' in without_the_cluster_extra("index", "--rebuild").stderr
    shutil.copy(ROOT / "deploy/dagster.yaml", os.environ["DAGSTER_HOME"])
    assert 'storage needs the "cluster" extra' in without_the_cluster_extra("index", "--rebuild").stderr
