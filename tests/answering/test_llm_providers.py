"""The documented settings for Gemini and Ollama, against servers that speak their protocols."""

import json

import pytest

from rag_runtime import Index
from tests.scripted_llm import Reply

TEXT = "The battery can supply the whole island for about 12 hours [1]."
GEMINI = {
    "candidates": [{"content": {"role": "model", "parts": [{"text": TEXT}]}, "finishReason": "STOP"}],
    "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120},
}
OLLAMA = {
    "model": "m",
    "message": {"role": "assistant", "content": TEXT},
    "done": True,
    "prompt_eval_count": 100,
    "eval_count": 20,
}


@pytest.mark.parametrize(
    "model, body, path",
    [("gemini/gemini-2.5-flash", GEMINI, ":generateContent"), ("ollama_chat/llama3.2", OLLAMA, "/api/chat")],
)
def test_settings_alone_reach_the_provider(llm, sample_store, tmp_path, monkeypatch, model, body, path):
    (tmp_path / ".env").write_text("GEMINI_API_KEY=from-dot-env\n")
    monkeypatch.setenv("RAG_LLM", model)
    monkeypatch.setenv("RAG_LLM_BASE_URL", llm.url.removesuffix("/v1"))
    monkeypatch.setenv("OLLAMA_API_BASE", llm.url.removesuffix("/v1"))
    llm.script(Reply(raw=json.dumps(body)))
    answer = Index.open(sample_store).ask("How long can the battery supply the island during an outage?")
    assert (answer.text, answer.usage.completion_tokens, answer.warnings) == (TEXT, 20, [])
    (request,) = [request for request in llm.requests if path in request["path"]]
    assert ("from-dot-env" in str(request)) == model.startswith("gemini")
