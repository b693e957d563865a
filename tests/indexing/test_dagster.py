import subprocess
import sys
import time

import dagster as dg
import pytest

from rag_assets.chunking.chunkers import CHUNKERS
from rag_assets.defs import automation, launching
from rag_assets.defs.definitions import defs
from rag_assets.defs.instance import open_instance
from rag_assets.defs.resources import Indexing
from rag_assets.settings import BuildSettings, RunSettings
from rag_assets.writing.writer import writing
from rag_runtime import RagError
from tests.project import BREAD, OWLS, TIDES


@pytest.fixture
def daemons_instance(project, instance):
    with open_instance(project.store) as stored:
        yield stored


def launch(instance, job, partition=None, **config):
    """As the launchpad does."""
    run_config = {"resources": {"indexing": {"config": config}}}
    return defs.resolve_job_def(job).execute_in_process(run_config, instance, partition, raise_on_error=False)


def failure(result):
    return result.get_step_failure_events()[0].step_failure_data.user_failure_data.description


def test_definitions_load_in_an_empty_folder_and_create_nothing(tmp_path):
    program = "import dagster, rag_assets.defs.definitions as d; dagster.Definitions.validate_loadable(d.defs)"
    subprocess.run([sys.executable, "-c", program], check=True)
    assert list(tmp_path.iterdir()) == []
    for name in ("chunks", "dense_index", "sparse_index"):
        assert defs.resolve_assets_def(name).partitions_def.get_partition_keys() == list(CHUNKERS)


def test_the_launchpad_offers_every_build_setting_and_no_secret():
    assert set(BuildSettings.model_fields) <= set(Indexing.model_fields)
    assert not [name for name in Indexing.model_fields if "key" in name or "url" in name]


def test_reindex_publishes_and_shows_counts_but_no_text(project, instance):
    assert launch(instance, "reindex", chunk_size=300).success
    assert project.store.served().contents.settings["chunk_size"] == 300
    shown = instance.get_latest_materialization_event(dg.AssetKey("parsed_documents")).asset_materialization.metadata
    assert (shown["parsed"].value, shown["files"].records[0].data["document"]) == (2, "bread.txt")
    assert "voles" not in str([instance.all_logs(run.run_id) for run in instance.get_runs()])


def test_release_names_the_partitions_that_lag(project, instance):
    project.index(chunkers=["fixed", "structured"])
    project.write(tides=TIDES)
    assert launch(instance, "read_sources").success
    assert launch(instance, "build_chunker", "structured").success
    assert "chunks[fixed], dense_index[fixed], sparse_index[fixed]." in failure(launch(instance, "publish"))
    assert len(project.documents()) == 2
    assert launch(instance, "build_chunker", "fixed").success
    assert launch(instance, "publish").success
    assert len(project.documents()) == 3


def test_a_partition_says_what_to_materialise_first(instance):
    assert "Materialise `parsed_documents` first" in failure(launch(instance, "build_chunker", "fixed"))


def test_rebuild_in_the_launchpad_redoes_the_chosen_assets(project, instance):
    project.index()
    assert launching.total(launch(instance, "build_chunker", "structured"), "embedded") == 0
    assert launching.total(launch(instance, "build_chunker", "structured", rebuild=True), "embedded") == 2


@pytest.mark.parametrize(
    "role, damage, fault",
    [
        ("chunks", lambda table: table.update(values={"text": "other"}), "do not match their span: 2"),
        (
            "dense",
            lambda table: table.update(values_sql={"vector": "array_repeat(CAST('inf' AS FLOAT), 384)"}),
            "not finite: 2",
        ),
    ],
)
def test_a_failed_check_keeps_the_last_release(project, instance, role, damage, fault):
    release = project.index().release
    with writing(project.store, 0) as writer:  # as an update with a bug would
        writer.state.tables[f"{role}_structured"].finished = None
        writer.save()
        damage(project.table(f"{role}_structured"))
    project.write(tides=TIDES)
    with pytest.raises(RagError, match=fault):
        launching.reindex(project.request(), instance)
    assert not launch(instance, "publish").success
    assert (project.open().release, project.open().search("owls")[0].text) == (release, OWLS)
    assert project.index(rebuild=True).published


def schedule_tick(instance):
    schedule = automation.reindex_schedule(RunSettings.load())
    result = schedule.evaluate_tick(dg.build_schedule_context(instance, repository_def=defs.get_repository_def()))
    return result.skip_message or "run"


def test_the_schedule_runs_only_when_there_is_work_and_nobody_is_at_it(project, daemons_instance, monkeypatch):
    instance = daemons_instance
    assert schedule_tick(instance) == "run"
    project.index()
    assert schedule_tick(instance) == "Nothing has changed."
    with monkeypatch.context() as patch:
        patch.setenv("RAG_CHUNK_SIZE", "300")
        assert schedule_tick(instance) == "run"
    project.write(tides=TIDES)
    assert schedule_tick(instance) == "run"
    instance.create_run_for_job(defs.resolve_job_def("reindex"))
    assert schedule_tick(instance) == "Another run is under way."
    monkeypatch.setattr(automation, "STARTING_TIME", -automation.STARTING_TIME)  # as if it was killed long ago
    assert schedule_tick(instance) == "run"
    with writing(project.store, 0):
        assert schedule_tick(instance) == "Another run is under way."


def test_the_sensor_waits_for_files_to_settle_and_asks_once(project, daemons_instance, monkeypatch):
    project.index()
    sensor, cursor, clock = automation.folder_sensor(RunSettings.load()), None, time.time()

    def tick(seconds_later):
        nonlocal cursor, clock
        clock += seconds_later
        context = dg.build_sensor_context(daemons_instance, cursor, repository_def=defs.get_repository_def())
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: clock)
            result = sensor.evaluate_tick(context)
        cursor = result.cursor
        return len(result.run_requests or [])

    assert tick(0) == 0
    project.write(tides=TIDES[:20])
    assert tick(15) == 0
    project.write(tides=TIDES)
    assert [tick(15), tick(5), tick(10), tick(15), tick(600)] == [0, 0, 1, 0, 1]
    project.write(tides=BREAD)
    assert tick(15) == 0
    project.index()
    assert tick(15) == 0
    project.write(tides=OWLS)
    assert tick(3600) == 0


def test_settings_switch_them_on(monkeypatch):
    assert automation.folder_sensor(RunSettings.load()).default_status.name == "STOPPED"
    settings = RunSettings.load(schedule_enabled=True, sensor_enabled=True, schedule_cron="5 4 * * *")
    schedule = automation.reindex_schedule(settings)
    assert (schedule.default_status.name, schedule.cron_schedule) == ("RUNNING", "5 4 * * *")
    assert automation.folder_sensor(settings).default_status.name == "RUNNING"
    with pytest.raises(RagError, match="RAG_SCHEDULE_CRON"):
        automation.reindex_schedule(RunSettings.load(schedule_cron="often"))
