import pytest

from rag_runtime import Index, RagError
from tests.scripted_llm import Reply

BATTERY = "How long can the battery supply the island during an outage?"
GOOD = "About 12 hours [1]."
TOO_LONG = Reply("This model's maximum context length is 4097 tokens.", 400)


@pytest.fixture(params=["ask", "stream"])
def answer(request, llm, sample_store):
    def answer(*replies):
        llm.script(*replies)
        index = Index.open(sample_store)
        return index.ask(BATTERY) if request.param == "ask" else index.stream(BATTERY).answer

    return answer


@pytest.mark.parametrize(
    "reply, calls, message",
    [
        (Reply("Slow down, api_key abc", 429), 3, "rate limit"),
        (Reply("Slow down", 429, {"Retry-After": "3600"}), 1, "rate limit"),
        (Reply("Bad token", 401), 1, "wrong or missing key"),
        (Reply("Oops", 500), 3, "failed"),
        (Reply("No such model", 404), 1, "model's name"),
        (Reply(""), 3, "empty reply"),
        (Reply("", finish_reason="length"), 2, "RAG_LLM_MAX_TOKENS"),
        (Reply("About 12", finish_reason="content_filter"), 1, "content filter"),
        (Reply("[9]"), 1, "nothing but markers"),
        (TOO_LONG, 3, "too long"),
    ],
)
def test_a_lasting_fault_ends_in_an_error_that_keeps_the_passages(answer, llm, reply, calls, message):
    with pytest.raises(RagError, match=message) as raised:
        answer(reply)
    assert (len(llm.requests), len(raised.value.passages)) == (calls, 5)


def test_a_timeout_is_bounded(answer, llm, monkeypatch):
    monkeypatch.setenv("RAG_LLM_TIMEOUT", "0.3")
    with pytest.raises(RagError, match="RAG_LLM_TIMEOUT"):
        answer(Reply(GOOD, delay=5))
    assert len(llm.requests) <= 3


def test_retry_after_is_obeyed(answer, llm):
    assert answer(Reply("Slow down", 429, {"Retry-After": "1"}), GOOD).text == GOOD
    assert llm.times[1] - llm.times[0] >= 1


def test_a_context_that_is_too_long_is_halved_and_flagged(answer):
    result = answer(TOO_LONG, GOOD)
    assert len(result.passages) == 2
    assert "3 of 5 passages were left out" in result.warnings[0]


def test_a_broken_stream_is_an_error_and_is_not_repeated(llm, sample_store):
    llm.script(Reply("About 12 ho", finish_reason=None))
    with pytest.raises(RagError, match="broke off"):
        list(Index.open(sample_store).stream(BATTERY))
    assert len(llm.requests) == 1


def test_a_key_that_the_server_echoes_is_not_in_the_error(answer, llm, tmp_path):
    (tmp_path / ".env").write_text("RAG_LLM_API_KEY=hunter2-hunter2\n")
    with pytest.raises(RagError) as raised:
        answer(Reply("Wrong: hunter2-hunter2", 401))
    assert "Bearer hunter2-hunter2" in llm.requests[0]["headers"].values()
    assert "hunter2" not in str(raised.value)


def test_a_missing_key_is_named(llm, sample_store, monkeypatch):
    monkeypatch.setenv("RAG_LLM", "anthropic/claude-haiku-4-5")
    monkeypatch.setenv("ANTHROPIC_API_BASE", llm.url)
    monkeypatch.delenv("RAG_LLM_BASE_URL")
    with pytest.raises(RagError, match="wrong or missing key"):
        Index.open(sample_store).ask(BATTERY)
