"""Stores above RAG_EXACT_UP_TO, which is set low here so that the real indexes are built on few chunks."""

import json
import shutil
import sys

import dagster as dg
import numpy as np
import pytest
from filelock import FileLock

from rag_assets.defs import launching
from rag_assets.fingerprints import row_id
from rag_assets.stages import recall
from rag_assets.writing.table_edit import TableEdit, unindexed_rows
from rag_runtime import RagError
from rag_runtime.store.lookup import Lookup
from rag_runtime.store.reader import Store
from rag_runtime.store.searching import nearest
from tests.project import OWLS, RETRIEVERS, ROOT, SAMPLE, TIDES, Project, prose

LIMIT = 256
QUESTIONS = [json.loads(line) for line in (ROOT / "data/questions.jsonl").read_text().splitlines()]
ANSWERABLE = [row["question"] for row in QUESTIONS if row.get("answerable", True)]


@pytest.fixture(scope="session")
def built(tmp_path_factory, worker_id):
    """The sample among logs, as a small store and as a large one."""
    base = tmp_path_factory.getbasetemp()
    root = (base if worker_id == "master" else base.parent) / "large"
    with FileLock(root.with_suffix(".lock")):
        exact = Project(root, "exact")
        if not (root / "store").exists():
            shutil.copytree(SAMPLE, exact.docs, dirs_exist_ok=True)
            for number in range(60):
                exact.put(f"logs/{number % 3}/log{number}.txt", prose(number, 40))
            exact.index()
            shutil.copytree(exact.path, root / "store")
            assert Project(root).index(exact_up_to=LIMIT).embedded == 0
    return root


@pytest.fixture
def large(built, project):
    shutil.copytree(built / "docs", project.docs, dirs_exist_ok=True)
    shutil.copytree(built / "store", project.path)
    project.index(replace=True)
    return project


def tables(project):
    return project.store.served().contents.chunkers["structured"]


def spans(passages):
    return [(passage.document, passage.start, passage.end) for passage in passages]


def index_files(project):
    return set(project.path.glob("tables/*/_indices/*"))


def test_only_a_store_above_the_limit_has_indexes(built):
    exact, large = Project(built, "exact"), Project(built)
    assert not index_files(exact) and tables(exact).vocabulary is None
    kinds = [
        index.index_type for role in ("dense", "sparse") for index in large.table(f"{role}_structured").list_indices()
    ]
    assert kinds == ["IvfRq", "FTS"]
    assert large.json("status")["search"] == {"structured": "approximate"}
    assert min(tables(large).dense.index.recall, tables(large).dense.index.filtered_recall) >= 0.95


@pytest.mark.parametrize("retriever", [name for name in RETRIEVERS if "+" not in name] + ["hybrid_weighted+rerank"])
def test_it_ranks_nearly_as_exact_search_does(built, retriever):
    exact, large = Project(built, "exact").open(), Project(built).open()
    firsts = [[spans(index.search(one, 1, retriever=retriever)) for one in ANSWERABLE] for index in (exact, large)]
    assert np.mean([ours == theirs for ours, theirs in zip(*firsts, strict=True)]) >= 0.9


def test_it_answers_refuses_and_summarises_as_exact_search_does(built):
    exact, large = Project(built, "exact").open(), Project(built).open()
    for question in [ANSWERABLE[0], "Who won the football World Cup in 2018?", "Summarise log7.txt", "the of", "?"]:
        ours, theirs = large.ask(question), exact.ask(question)
        assert (ours.refused, ours.text) == (theirs.refused, theirs.text)


@pytest.mark.parametrize("read_whole", [0, 2000])
@pytest.mark.parametrize("where", [{"folder": "logs/1"}, {"folder": {"prefix": "logs"}}, {"path": "logs/2/log5.txt"}, {"folder": "none"}])  # fmt: skip
def test_a_filter_finds_the_best_of_what_it_allows_however_far_from_the_question(built, monkeypatch, where, read_whole):
    monkeypatch.setattr("rag_runtime.retrieval.candidates.READ_WHOLE_UP_TO", read_whole)
    exact, large = Project(built, "exact").open(), Project(built).open()
    options = {"where": where, "retriever": "dense"}
    assert spans(large.search(ANSWERABLE[0], **options)) == spans(exact.search(ANSWERABLE[0], **options))
    allowed = {passage.document for passage in exact.search("harbour", 10_000, **options)}
    for retriever in ("bm25", "hybrid_rrf", "hybrid_weighted"):
        found = {passage.document for passage in large.search("winter ferry tariff", where=where, retriever=retriever)}
        assert found <= allowed and bool(found) == bool(allowed)


def test_a_question_reads_only_a_part_of_the_tables(built, monkeypatch):
    index, taken, take = Project(built).open(), [], Lookup.take
    monkeypatch.setattr(
        Lookup, "take", lambda self, ids, columns: (taken.append(len(ids)), take(self, ids, columns))[1]
    )
    index.search(ANSWERABLE[0], retriever="hybrid_rrf")
    assert 100 <= max(taken) <= 200 < tables(Project(built)).chunks.rows / 4


def test_a_small_update_is_found_at_once_and_touches_neither_the_indexes_nor_other_rows(large, monkeypatch):
    before, taken, take = index_files(large), [], Lookup.take
    large.write(owls=OWLS)
    (large.docs / "logs/2/log5.txt").unlink()
    with monkeypatch.context() as patch:
        patch.setattr(Lookup, "take", lambda self, ids, columns: (taken.append(len(ids)), take(self, ids, columns))[1])
        assert large.index().embedded == 1
    assert max(taken) == 1
    assert index_files(large) == before and unindexed_rows(large.table("dense_structured")) == 1
    for retriever in RETRIEVERS:
        assert large.open().search("How do barn owls find voles?", retriever=retriever)[0].text == OWLS
    assert "logs/2/log5.txt" not in {one.document for one in large.open().search(prose(5, 3), 50)}


def test_more_changes_refresh_the_indexes_and_many_train_them_again(large, monkeypatch):
    monkeypatch.setattr("rag_assets.stages.search_indexes.MOST_UNINDEXED_ROWS", 5)
    pinned, vocabulary = large.open(release=large.open().release), tables(large).vocabulary.name
    large.write(one=prose(100, 40))
    large.index()
    assert tables(large).dense.index.changes > 5 and tables(large).vocabulary.name == vocabulary
    assert [unindexed_rows(large.table(f"{role}_structured")) for role in ("dense", "sparse")] == [0, 0]
    large.write(two=prose(101, 400), tides=TIDES)
    large.index()
    assert tables(large).dense.index.changes == 0 and tables(large).vocabulary.name != vocabulary
    assert large.open().search("spring tides")[0].text == TIDES
    assert pinned.search("spring tides")[0].text != TIDES


def test_a_reader_keeps_indexes_in_memory_until_they_are_replaced(large, monkeypatch):
    monkeypatch.setattr("rag_assets.stages.search_indexes.MOST_UNINDEXED_ROWS", 5)
    reader = large.open()

    def cache_after(**files):
        large.write(**files)
        large.index()
        assert reader.search(ANSWERABLE[0])
        return reader._releases.store.database.session

    first = cache_after()
    assert cache_after(owls=OWLS) is first
    assert cache_after(one=prose(100, 40)) is not first


def test_a_long_build_does_not_keep_every_commit_in_memory(tmp_path):
    database = Store(tmp_path).database
    table = database.create_table("rows", [{"id": 0}])
    for number in range(1000):
        table.add([{"id": number}])
    assert 0 < database.session.size_bytes < 100 * 2**20


def test_a_store_that_shrinks_is_exact_again(large, built):
    large.index(exact_up_to=100_000)
    assert (tables(large).vocabulary, tables(large).dense.index) == (None, None)
    assert not large.table("sparse_structured").list_indices()
    exact = Project(built, "exact").open()
    assert all(large.open().search(question) == exact.search(question) for question in ANSWERABLE[:3])
    large.roll_back()
    assert tables(large).vocabulary and large.open().search(ANSWERABLE[0])


def test_pruning_keeps_the_indexes_and_forgets_deleted_words(large):
    large.write(secret="The codeword is zanzibarq.")
    large.index()
    large.prune()
    assert "zanzibarq" in large.table("vocabulary_structured").to_arrow()["term"].to_pylist()
    (large.docs / "secret.txt").unlink()
    large.index()
    large.prune()
    assert "zanzibarq" not in large.table("vocabulary_structured").to_arrow()["term"].to_pylist()
    assert len(index_files(large)) == 2 and not large.open().ask(ANSWERABLE[0]).refused
    assert not large.index().published


@pytest.mark.parametrize("dies_after", ["train_index", "finish"])
def test_a_run_that_dies_while_indexing_is_finished_by_the_next(large, monkeypatch, dies_after):
    large.write(two=prose(101, 400), tides=TIDES)
    method = getattr(TableEdit, dies_after)

    def dying(table, *arguments):
        result = method(table, *arguments)
        if "terms" in table.schema.names:
            raise KeyboardInterrupt
        return result

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(TableEdit, dies_after, dying)
        large.index()
    assert large.index().embedded == 0
    assert unindexed_rows(large.table("sparse_structured")) == 0
    assert large.open().search("spring tides", retriever="bm25")[0].text == TIDES


@pytest.mark.parametrize("only_with_filters", [False, True])
def test_an_index_that_misses_too_much_fails_its_check_and_is_not_published(large, monkeypatch, only_with_filters):
    def lossy(dense, vector, count, probes, where):
        ids, cosines = nearest(dense, vector, count, probes, where)
        return (ids[2:], cosines[2:]) if bool(where) == only_with_filters else (ids, cosines)

    monkeypatch.setattr(recall, "nearest", lossy)
    release = large.open().release
    large.write(two=prose(101, 400))
    with dg.DagsterInstance.ephemeral() as instance, pytest.raises(RagError, match="nearest chunks missed, of 100: 2"):
        launching.reindex(large.request(), instance)
    assert large.open().release == release
    monkeypatch.setattr(recall, "nearest", nearest)
    retry = large.index()
    assert (retry.published, retry.embedded) == (True, 0)


def test_documents_with_neighbouring_ids_keep_their_own_chunks(project, monkeypatch):
    def crowded(*parts):
        return row_id(*parts) % 2**20 if len(parts) > 1 else row_id(*parts)

    monkeypatch.setattr("rag_assets.stages.chunks.row_id", crowded)
    monkeypatch.setattr("rag_assets.stages.chunks.BATCH_CHARACTERS", 1)
    project.write(one=prose(1, 100), two=prose(2, 100), owls=OWLS)
    project.index(chunk_size=80, exact_up_to=LIMIT)
    assert tables(project).vocabulary
    for name in project.documents():
        assert {one.document for one in project.open().search("owls harbour", where={"path": name})} == {name}
    assert {one.document for one in project.open().search("owls", sys.maxsize, retriever="dense")} == set(
        project.documents()
    )
