import subprocess
import sys
from itertools import combinations

import pytest

from rag_assets.chunking.chunkers import CHUNKERS
from rag_runtime import Index, RagError
from tests.project import BREAD, OWLS, RETRIEVERS

BATTERY = "How long can the battery supply the island during an outage?"


@pytest.mark.parametrize("chunker", CHUNKERS)
def test_every_retriever_finds_the_answer_as_exact_disjoint_spans(sample, chunker):
    for retriever in RETRIEVERS:
        passages = sample.search(BATTERY, k=5, chunker=chunker, retriever=retriever)
        assert len(passages) == 5
        assert any("12 hours" in " ".join(passage.text.split()) for passage in passages), retriever
        assert all(sample.text(p.document)[p.start : p.end] == p.text for p in passages)
        assert [p.score for p in passages] == sorted((p.score for p in passages), reverse=True)
        assert not any(
            a.document == b.document and a.start < b.end and b.start < a.end for a, b in combinations(passages, 2)
        )


@pytest.mark.parametrize("budget", [300, 2560, 20_000])
def test_max_chars_is_mostly_used_and_never_exceeded(sample, budget):
    assert budget / 3 < sum(len(passage.text) for passage in sample.search(BATTERY, max_chars=budget)) <= budget


def test_a_pdf_passage_has_its_page_and_a_nested_path(sample):
    best = sample.search("module terminal bolt torque")[0]
    assert (best.document, "18 Nm" in best.text) == ("operations/battery-maintenance-manual.pdf", True)
    assert 2 in best.pages
    assert best.metadata["format"] == "pdf"


def test_ties_go_by_document_and_copies_take_one_place(project):
    for name in ("c", "a", "b"):
        project.put(f"{name}/same.txt", OWLS)
        project.index()
    for retriever in RETRIEVERS:
        (found,) = project.open().search("owls", retriever=retriever)
        assert (found.document, found.copies) == ("a/same.txt", ["b/same.txt", "c/same.txt"])


def test_bm25_returns_only_chunks_with_a_term(project):
    project.write(owls=OWLS, bread=BREAD)
    project.index()
    assert [p.document for p in project.open().search("hunting", retriever="bm25")] == ["owls.txt"]
    assert project.open().search("?!", retriever="bm25+rerank") == []


@pytest.mark.parametrize(
    "question, options, message",
    [
        ("  ", {}, "empty"),
        ("x" * 20_001, {}, "longer than"),
        ("\udcff", {}, "not text"),
        ("owls", {"k": 0}, "k must be"),
        ("owls", {"max_chars": -1}, "max_chars must be"),
        ("owls", {"chunker": "best"}, "no chunker 'best'"),
        ("owls", {"retriever": "best"}, "no retriever 'best'"),
    ],
)
def test_bad_arguments_name_their_cause(sample, question, options, message):
    with pytest.raises(RagError, match=message):
        sample.search(question, **options)


def test_missing_things_name_their_remedy(sample, tmp_path):
    with pytest.raises(RagError, match="rag index"):
        Index.open(tmp_path / "nowhere")
    assert not (tmp_path / "nowhere").exists()
    with pytest.raises(RagError, match="not indexed"):
        sample.text("nothing.txt")


def test_lancedbs_catalogue_client_loads_only_for_an_app_that_uses_it(sample_store):
    program = (
        f"import sys, rag_runtime; rag_runtime.Index.open({str(sample_store)!r}).documents();"
        "print('lance_namespace_urllib3_client.api' in sys.modules);"
        "from lance_namespace_urllib3_client import ApiClient, TableApi, models;"
        "print(type(TableApi(ApiClient())).__name__, hasattr(models, 'JsonArrowField'))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["False", "TableApi", "True"]


def test_asking_loads_none_of_the_pipeline(sample_store):
    program = (
        "import sys; from rag_assets.cli.main import app;"
        f"app(['ask', {BATTERY!r}, '--store', {str(sample_store)!r}], standalone_mode=False);"
        "print({'dagster', 'torch', 'pymupdf', 'docling', 'litellm', 'huggingface_hub'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).endswith("set()\n")
