import json
import shutil
from dataclasses import asdict

import pytest
import schemathesis
from hypothesis import given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from rag_runtime import REFUSAL, Index
from tests.project import BREAD, OWLS
from tests.serving.live import QUESTION, app_for, client_for, events, listening, problem


@pytest.fixture
def client(sample_store):
    return client_for(sample_store)


def test_search_gives_what_the_library_gives(client, sample):
    options = {"k": 3, "max_chars": 900, "chunker": "fixed", "retriever": "bm25", "where": {"format": ["pdf"]}}
    passages = [asdict(passage) for passage in sample.search("battery", **options)]
    reply = client.post("/v1/search", json={"question": "battery", **options}).json()
    assert passages and reply == {"release": sample.release, "passages": passages}


def test_an_answer_is_the_librarys_and_its_citations_can_be_read_back(client, sample):
    answer = client.post("/v1/query", json={"question": QUESTION}).json()
    assert answer | {"timings": {}} == asdict(sample.ask(QUESTION)) | {"timings": {}}
    assert "£25" in answer["text"]
    passage = answer["citations"][0]["passage"]
    place = {name: passage[name] for name in ("document", "start", "end")} | {"release": answer["release"]}
    length = len(sample.text(passage["document"]))
    assert client.get("/v1/text", params=place).json() == place | {"text": passage["text"], "length": length}


@pytest.mark.parametrize(("body", "headers"), [({"stream": True}, {}), ({}, {"Accept": "text/event-stream"})])
def test_a_refusal_streams_like_any_answer(client, sample, body, headers):
    text, (name, answer) = events(
        client.post("/v1/query", json={"question": "Who wrote Hamlet?"} | body, headers=headers)
    )
    assert text == ("text", {"release": sample.release, "text": REFUSAL})
    assert (name, answer["refused"], answer["release"]) == ("answer", True, sample.release)


def test_an_unsure_answer_has_its_status_and_reason(client):
    answer = client.post("/v1/query", json={"question": "What colour is the minibus?"}).json()
    assert (answer["status"], answer["refused"]) == ("unsure", False) and answer["reason"] in answer["text"]


def test_documents_come_in_pages(client, sample):
    listed, offset = [], 0
    while offset is not None:
        page = client.get("/v1/documents", params={"offset": offset, "limit": 4}).json()
        assert len(page["documents"]) <= 4 and page["total"] == len(sample.documents())
        listed, offset = listed + page["documents"], page["next_offset"]
    assert listed == [asdict(document) for document in sample.documents()]


def test_a_long_span_says_where_it_was_cut(client, sample, monkeypatch):
    monkeypatch.setattr("rag_runtime.server.service.MOST_CHARACTERS", 50)
    span = client.get("/v1/text", params={"document": "member-handbook.md", "start": 10}).json()
    assert (span["end"], span["text"]) == (60, sample.text("member-handbook.md")[10:60])


def test_mistakes_are_4xx_in_one_shape(client):
    for mistake in [
        {"question": None},
        {"question": " "},
        {"question": "x" * 20_001},
        {"question": "\ud800"},
        {"\ud800": "\ud800"},
        {"filter": {}},
        {"k": 0},
        {"k": 101},
        {"k": True},
        {"max_chars": 100_001},
        {"chunker": "nope"},
        {"retriever": "bm25rerank"},
        {"history": [["a", "b"]] * 51},
        {"history": [["\ud800", "b"]]},
        {"history": [["a"]]},
        {"where": {"nope": 1}},
        {"where": {"\ud800": 1}},
        {"where": {"format": {"like": "p"}}},
        {"where": {"format": ["pdf"] * 101}},
        {"where": {"page_count": float("nan")}},
        {"where": {str(number): 1 for number in range(17)}},
        {"where": {"nope": 1}, "stream": True},
    ]:
        body = json.dumps({"question": QUESTION} | mistake)
        response = client.post("/v1/query", content=body, headers={"Content-Type": "application/json"})
        assert problem(response) == (422, "invalid_request"), mistake
        assert len(response.content) < 600 and "\\ud800" not in response.text
    for body, status in [(b"{", 422), (b"[]", 422), (b"", 422), (b'"\xff"', 400), (b"[" * 100_000, 400)]:
        assert (
            problem(client.post("/v1/search", content=body, headers={"Content-Type": "application/json"}))[0] == status
        )
    assert problem(client.post("/v1/search", data={"question": "a"})) == (415, "not_json")
    for path, expected in {
        "/v1/text?document=../store/current.json": (404, "unknown_document"),
        "/v1/text?document=member-handbook.md&start=9&end=8": (422, "invalid_request"),
        "/v1/text?document=member-handbook.md&start=9999999": (422, "invalid_request"),
        "/v1/text?document=member-handbook.md&start=-1": (422, "invalid_request"),
        "/v1/text?document=member-handbook.md&end=-1": (422, "invalid_request"),
        "/v1/documents?limit=1001": (422, "invalid_request"),
        "/v1/query": (405, "method_not_allowed"),
        "/docs": (404, "not_found"),
        "/redoc": (404, "not_found"),
    }.items():
        assert problem(client.get(path)) == expected, path


def test_a_body_is_limited_whether_or_not_it_declares_its_length(sample_store):
    start, headers = b'{"question": "shares"}', {"Content-Type": "application/json"}
    with listening(app_for(sample_store)) as client:
        fits = start.ljust(1 << 20)
        assert client.post("/v1/search", content=iter([fits]), headers=headers).status_code == 200
        for body in (fits + b" ", iter([fits, b" "])):
            assert problem(client.post("/v1/search", content=body, headers=headers)) == (413, "body_too_large")


def test_it_follows_releases_never_mixes_two_and_hides_a_broken_stores_path(project, monkeypatch, caplog):
    project.write(owls=OWLS)
    project.index(reranker="none", retriever="bm25")
    client, first, search = client_for(project.path), project.open().release, Index.search

    def publish_then_search(*arguments, **options):
        project.write(bread=BREAD)
        project.index()
        return search(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Index, "search", publish_then_search)
        assert client.post("/v1/search", json={"question": "yeast"}).json() == {"release": first, "passages": []}
    second = project.open().release
    assert client.get("/health").json() == {"release": second, "status": "ok", "documents": 2}
    assert client.post("/v1/search", json={"question": "yeast"}).json()["passages"][0]["text"] == BREAD
    assert problem(client.get("/v1/documents", params={"release": first})) == (409, "release_changed")
    for absent in ({"chunker": "fixed"}, {"retriever": "dense+rerank"}):
        response = client.post("/v1/search", json={"question": "yeast"} | absent)
        assert (*problem(response), response.json()["release"]) == (422, "invalid_request", second)

    (project.path / "current.json").write_text("{")
    damaged = client.get("/health")
    shutil.rmtree(project.path)
    for response in (damaged, client.post("/v1/query", json={"question": "yeast"})):
        assert problem(response) == (503, "unavailable") and str(project.root) not in response.text
    assert str(project.path) in caplog.text


def test_a_bug_shows_no_detail(client, monkeypatch):
    monkeypatch.setattr(Index, "documents", lambda index: open("/no/such/place").read())  # noqa: PTH123, SIM115
    response = client.get("/v1/documents")
    assert problem(response) == (500, "internal_error") and "place" not in response.text


def test_schemathesis_finds_no_server_error(sample_store, monkeypatch):
    monkeypatch.setenv("RAG_CANDIDATES", "2")
    with listening(app_for(sample_store)) as client:
        schema = schemathesis.openapi.from_dict(client.get("/openapi.json").json())
        operations = [result.ok() for result in schema.get_all_operations()]
        assert len(operations) == 8
        statuses = set()
        for operation in operations:
            modes = (
                schemathesis.GenerationMode
                if operation.path not in ("/health", "/v1/models")
                else [schemathesis.GenerationMode.POSITIVE]
            )
            for mode in modes:

                @settings(max_examples=12)  # the suite's profile fixes the seed
                @given(operation.as_strategy(generation_mode=mode))
                def call(case):
                    checks = [not_a_server_error, response_schema_conformance]
                    statuses.add(case.call_and_validate(base_url=str(client.base_url), checks=checks).status_code)

                call()
    assert {200, 422} <= statuses
