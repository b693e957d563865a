"""What the UI offers can be materialised, and what it shows is the state of the store."""

import importlib
import re
import threading

import dagster as dg
import pytest
from dagster_graphql.test.utils import define_out_of_process_context, execute_dagster_graphql

from rag_assets.defs import assets, automation, definitions, evaluation_assets
from rag_assets.defs.instance import open_instance
from rag_assets.defs.resources import Indexing
from rag_assets.evaluation.scoring import retrieval_scores
from rag_assets.settings import BuildSettings, RunSettings
from tests.evaluation.sets import write_set
from tests.indexing.test_dagster import failure, launch
from tests.project import ROOT, TIDES

CELL = dg.MultiPartitionKey({"chunker": "recursive", "retriever": "hybrid_rrf"})
RANGE = ("dagster/asset_partition_range_start", "dagster/asset_partition_range_end")
CELL_ASSETS = ["retrieval_scores", "answers", "answer_scores"]


def materialise(instance, names, partition=None, last=None):
    """As the asset graph's button does, for one partition or a range of them."""
    job = definitions.defs.resolve_implicit_global_asset_job_def()
    options = {"tags": dict(zip(RANGE, (partition, last), strict=True))} if last else {"partition_key": partition}
    keys = [dg.AssetKey(name) for name in names]
    return job.execute_in_process(instance=instance, asset_selection=keys, raise_on_error=False, **options)


def shown(instance, name, partition=None):
    wanted = dg.AssetRecordsFilter(dg.AssetKey(name), asset_partitions=partition and [partition])
    return instance.fetch_materializations(wanted, 1).records[0].asset_materialization.metadata


@pytest.mark.parametrize("has_questions", [True, False])
def test_every_asset_and_partition_that_the_defaults_offer_materialises(project, instance, monkeypatch, has_questions):
    if has_questions:
        monkeypatch.setenv("RAG_QUESTIONS", str(write_set(project, 1)))
    graph = definitions.defs.resolve_asset_graph()
    for key in (key for key in graph.toposorted_asset_keys if graph.get(key).is_materializable):
        name, node = key.to_user_string(), graph.get(key)
        partitions = node.partitions_def.get_partition_keys() if node.is_partitioned else [None]
        ranges = [(partitions[0], partitions[-1])] if name in CELL_ASSETS else [(one, None) for one in partitions]
        for ends in ranges:
            result = materialise(instance, [name], *ends)
            assert result.success, failure(result)
        assert instance.get_materialized_partitions(key) == set(partitions) - {None}
    assert set(project.store.served().contents.chunkers) == set(
        graph.get(dg.AssetKey("chunks")).partitions_def.get_partition_keys()
    )
    report = shown(instance, "evaluation_report")
    if has_questions:
        assert len(report["cells"].records) == 32 and "scores highest" in report["findings"].value
    else:
        assert "RAG_QUESTIONS" in report["skipped"].value and "skipped" in shown(instance, "answers", CELL)


def test_the_partitions_are_those_that_the_settings_allow(instance, monkeypatch):
    def retrievers():
        by_cell = importlib.reload(definitions).defs.resolve_assets_def("answers").partitions_def
        return {key.keys_by_dimension["retriever"] for key in by_cell.get_partition_keys()}

    with monkeypatch.context() as patch:
        patch.setenv("RAG_RERANKER", "none")
        patch.setenv("RAG_SPLADE", "some/splade")
        assert retrievers() == {"dense", "bm25", "splade", "hybrid_rrf", "hybrid_weighted"}
    assert len(retrievers()) == 8


def test_a_cell_says_what_to_materialise_and_then_shows_its_result(project, instance, monkeypatch):
    monkeypatch.setenv("RAG_QUESTIONS", str(write_set(project, 3)))
    project.index()
    assert "Materialise `questions`" in failure(materialise(instance, ["retrieval_scores"], CELL))
    assert materialise(instance, ["questions"]).success
    assert "chunks[recursive], dense_index[recursive]" in failure(materialise(instance, ["retrieval_scores"], CELL))
    assert launch(instance, "build_chunker", "recursive").success
    assert "answers[recursive / hybrid_rrf]" in failure(materialise(instance, ["answer_scores"], CELL))
    assert materialise(instance, CELL_ASSETS, CELL).success
    assert shown(instance, "retrieval_scores", CELL)["evidence_recall"].value.startswith("1.000")
    assert shown(instance, "answers", CELL)["answered"].value == 3
    assert "parcel" not in str([instance.all_logs(run.run_id) for run in instance.get_runs()]).lower()


def test_a_materialised_chunker_is_served_by_the_next_release_and_kept_in_step(project, instance):
    project.index()
    assert launch(instance, "build_chunker", "fixed").success
    assert launch(instance, "publish").success
    project.write(tides=TIDES)
    result = launch(instance, "reindex", "structured")
    assert [one.partition for one in result.asset_materializations_for_node("dense_index")] == ["fixed", "structured"]
    assert project.open().search("tides", chunker="fixed")[0].text == TIDES
    project.index(chunkers=["structured"])
    assert not project.index().published


@pytest.mark.parametrize("cells", [("fixed|dense", "fixed|dense"), ("fixed|dense", "fixed|dense+rerank")])
def test_the_evaluate_job_measures_the_matrix_and_serves_nothing_new(project, instance, cells):
    config = {"questions": str(write_set(project, 1)), "chunkers": ["recursive"], "retrievers": ["dense"]}
    release = project.index().release
    ends = dict(zip(RANGE, cells, strict=False))
    job = definitions.defs.resolve_job_def("evaluate")
    result = job.execute_in_process({"resources": {"evaluating": {"config": config}}}, instance, tags=ends)
    events = result.asset_materializations_for_node("answers")
    measured = {one.partition for one in events if one.metadata and one.asset_key.path == ["answers"]}
    assert measured == {"recursive|dense", *cells}
    assert project.index().release == release


def test_failed_files_are_shown_by_a_run_that_redid_nothing(project, instance):
    project.put("song.mp3", b"ID3")
    project.index()
    assert launch(instance, "read_sources").success
    metadata = shown(instance, "parsed_documents")
    (row,) = metadata["failed_files"].records
    assert (metadata["parsed"].value, metadata["indexed"].value, row.data["document"]) == (0, 2, "song.mp3")
    assert "not supported" in row.data["failure"]


def test_an_edit_shows_as_stale_until_a_run(project, instance):
    with (
        open_instance(project.store) as stored,
        define_out_of_process_context(definitions.__file__, "defs", stored) as ui,
    ):

        def stale():
            sensor = automation.documents_observer(RunSettings.load())
            for event in sensor.evaluate_tick(dg.build_sensor_context(stored)).asset_events:
                stored.report_runless_asset_event(event)
            query = "{ assetNodes { assetKey { path } staleStatus } }"
            nodes = execute_dagster_graphql(ui.process_context.create_request_context(), query).data["assetNodes"]
            return {node["assetKey"]["path"][0] for node in nodes if node["staleStatus"] == "STALE"}

        project.rag("index")
        assert stale() == set()
        project.write(tides=TIDES)
        assert stale() == {"parsed_documents", "release"}
        project.write(tides="Edited again, before the sensor has looked.")
        project.rag("index")
        assert stale() == set()


def test_no_two_cells_are_timed_at_once(project, instance, monkeypatch):
    monkeypatch.setenv("RAG_QUESTIONS", str(write_set(project, 2)))
    project.index()
    assert materialise(instance, ["questions"]).success
    scored, waiting = retrieval_scores._scored, []

    def timed(*arguments, **options):
        def other_cell():
            try:
                evaluation_assets._alone().acquire(timeout=0)
            except TimeoutError:
                waiting.append(True)

        (thread := threading.Thread(target=other_cell)).start()
        thread.join()
        return scored(*arguments, **options)

    monkeypatch.setattr(retrieval_scores, "_scored", timed)
    assert materialise(
        instance, ["retrieval_scores"], dg.MultiPartitionKey({"chunker": "structured", "retriever": "bm25"})
    ).success
    assert waiting == [True, True]


def test_the_launchpad_describes_each_setting_as_its_model_does():
    for name, field in BuildSettings.model_fields.items():
        assert Indexing.model_fields[name].description == field.description and field.description


def test_nothing_private_is_imported_from_dagster():
    sources = [path.read_text() for path in (ROOT / "rag_assets").rglob("*.py")]
    assert not [text for text in sources if re.search(r"(from|import) dagster(\._|_shared)", text)]


def test_a_run_that_names_no_partition_says_so(project, instance):
    project.index()
    assert "Choose a partition" in failure(launch(instance, "build_chunker"))


def test_a_run_whose_settings_are_kept_back_still_takes_a_deleted_file_out(project, instance, monkeypatch):
    project.index()
    assert launch(instance, "build_chunker", "fixed").success
    (project.docs / "owls.txt").unlink()
    with monkeypatch.context() as patch:
        patch.setattr(assets, "regression", lambda _, new: "Worse." * (new.contents.settings["chunk_size"] == 99))
        assert not launch(instance, "reindex", "structured", chunk_size=99).success
    assert "owls.txt" not in project.documents() and project.store.served().contents.settings["chunk_size"] == 512
    assert launch(instance, "reindex", "structured").success
    assert set(project.store.served().contents.chunkers) == {"structured", "fixed"}


def test_chunkers_that_are_named_beat_those_that_were_materialised(project, instance):
    project.index()
    assert launch(instance, "build_chunker", "fixed").success
    assert launch(instance, "reindex", "structured", chunkers=["recursive"]).success
    assert set(project.store.served().contents.chunkers) == {"recursive"}
    assert not project.index().published


def test_the_matrix_does_not_take_over_the_gates_timings(project, instance, monkeypatch):
    monkeypatch.setenv("RAG_QUESTIONS", str(write_set(project, 2)))
    project.index()
    assert materialise(instance, ["questions"]).success
    project.index(chunk_size=400)
    cell = dg.MultiPartitionKey({"chunker": "structured", "retriever": "hybrid_weighted+rerank"})
    for computed in (2, 0):
        assert materialise(instance, ["retrieval_scores"], cell).success
        assert shown(instance, "retrieval_scores", cell)["computed"].value == computed


def test_answers_that_are_stored_do_not_rank_an_evaluation_without_answers(project):
    project.write(tides=TIDES)
    project.index()
    command = "evaluate", write_set(project, 1), "--chunker=structured", "--retriever=bm25"
    assert project.json(*command)["metric"] == "answer_utility"
    assert project.json(*command, "--no-answers")["metric"] == "evidence_recall"


def test_evaluating_records_what_it_built_and_no_answers_that_it_did_not_write(project):
    project.write(tides=TIDES)
    project.index()
    project.put("song.mp3", b"ID3")
    ran = project.rag(
        "evaluate",
        write_set(project, 1),
        "--chunker",
        "structured",
        "--retriever",
        "bm25",
        "--no-answers",
    )
    assert "BetaWarning" not in ran.stderr
    with open_instance(project.store) as stored:
        assert shown(stored, "parsed_documents")["failed"].value == 1
        assert stored.get_materialized_partitions(dg.AssetKey("answers")) == set()
