"""A store that format 1 wrote must open in every later version. Its models are tiny ones with random weights."""

import shutil

import pytest

from tests.project import BREAD, OWLS, ROOT


@pytest.fixture(autouse=True)
def unpacked(project):
    shutil.unpack_archive(ROOT / "tests/fixtures/store-format-1.zip", project.path)


def test_a_release_with_indexes_opens_whole(project):
    index = project.open()
    assert index.manifest.contents.chunkers["structured"].vocabulary
    assert index.search("owls voles", retriever="bm25")[0].document == "birds/owls.md"
    assert index.search("sourdough", retriever="bm25")[0].text == BREAD  # which came after the index was built
    assert len(index.search("spring tides", retriever="hybrid_weighted+rerank")) == 5
    assert [passage.document for passage in index.search("tides", where={"year": 2024})] == ["birds/owls.md"]


def test_releases_without_indexes_open_whole(project):
    project.roll_back()
    project.roll_back()
    index = project.open()
    assert project.documents() == ["birds/owls.md", "tides.pdf"]
    assert index.text("birds/owls.md") == f"# Owls\n\n{OWLS}"
    assert [failure["document"] for failure in project.json("status")["failures"]] == ["song.mp3"]
    for chunker in ("fixed", "structured"):
        (found,) = index.search("spring tides", chunker=chunker, retriever="bm25")
        assert (found.document, found.pages) == ("tides.pdf", [2])
        assert len(index.search("spring tides", chunker=chunker, retriever="hybrid_weighted+rerank")) == 2
    assert [box.page for box in index.boxes(found.document, found.start, found.end)] == [2]
    assert [passage.document for passage in index.search("tides", where={"year": 2024})] == ["birds/owls.md"]
    project.roll_back()
    assert project.documents() == ["birds/owls.md"]
