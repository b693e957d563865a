import os
from datetime import date

import pytest

from rag_runtime import RagError
from tests.project import BREAD, OWLS, RETRIEVERS, Project

QUOTED = 'it\'s "x"; OR 1=1 --'


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("filters"))
    project.put("2024/owls.md", f"---\nyear: 2024\ntags: [birds, night]\ndraft: true\nformat: memo\n---\n{OWLS}")
    project.put("2024/old/owls.txt", f"Long ago. {OWLS} So they say.".upper())
    project.put("2024/old/owls.txt.metadata.yaml", f"year: 999\nteam: {QUOTED}")
    os.utime(project.put("bread.txt", BREAD), (1e9, 1e9))
    project.put("bread.txt.metadata.json", '{"year": 2025, "title": "Baking"}')
    assert project.index().failures == []
    return project.open()


@pytest.mark.parametrize(
    "where, expected",
    [
        ({"format": "markdown"}, ["2024/owls.md"]),
        ({"own_format": "memo", "draft": True}, ["2024/owls.md"]),
        ({"year": [999, "2025"]}, ["2024/old/owls.txt", "bread.txt"]),
        ({"year": {"gte": "1000", "lt": 2025}}, ["2024/owls.md"]),
        ({"path": {"prefix": "2024/"}}, ["2024/old/owls.txt", "2024/owls.md"]),
        ({"folder": "2024/old"}, ["2024/old/owls.txt"]),
        ({"tags": "night"}, ["2024/owls.md"]),
        ({"team": QUOTED}, ["2024/old/owls.txt"]),
        ({"team": "' OR ''='"}, []),
        ({"modified": {"lte": date(2001, 9, 9)}, "title": "Baking"}, ["bread.txt"]),
    ],
)
def test_conditions(index, where, expected):
    assert sorted(passage.document for passage in index.search("owls", where=where, retriever="dense")) == expected


@pytest.mark.parametrize("retriever", RETRIEVERS)
def test_every_retriever_filters_before_it_ranks(index, retriever):
    (found,) = index.search("owls hunt voles, not yeast", 1, where={"year": 2025}, retriever=retriever)
    assert found.document == "bread.txt"


@pytest.mark.parametrize(
    "where, message",
    [
        ({"yaer": 1}, "field 'yaer'"),
        ({"year": {"near": 1}}, "no operator"),
        ({"year": {"in": 1}}, "a list"),
        ("year=1", "mapping"),
    ],
)
def test_a_bad_filter_is_an_error(index, where, message):
    with pytest.raises(RagError, match=message):
        index.search("owls", where=where)
