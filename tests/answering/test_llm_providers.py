"""What each provider is sent and how its replies are read, against servers that speak their protocols."""

import json
import socket

import pytest

from rag_runtime import Index, LlmError, Settings
from rag_runtime.answering.generation.llm import Llm
from rag_runtime.inference.api.providers import route_for, settings_for
from tests.scripted_llm import Reply

TEXT = "The battery can supply the whole island for about 12 hours [1]."
BATTERY = "How long can the battery supply the island during an outage?"
HELLO = [{"role": "user", "content": "Hello"}]
GEMINI = {
    "candidates": [{"content": {"role": "model", "parts": [{"text": TEXT}]}, "finishReason": "STOP"}],
    "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120},
}
KEYS = "OPENAI ANTHROPIC GEMINI GOOGLE AZURE AZURE_OPENAI AZURE_AI GROQ MISTRAL OPENROUTER OLLAMA"
VARIABLES = [*(f"{name}_API_KEY" for name in KEYS.split()), "ANTHROPIC_AUTH_TOKEN", "AZURE_AD_TOKEN", "HF_TOKEN"]


def ollama(*pieces):
    lines = [{"model": "m", "message": {"role": "assistant", "content": piece}, "done": False} for piece in pieces]
    lines[-1] |= {"done": True, "prompt_eval_count": 100, "eval_count": 20}
    return Reply(raw="\n".join(map(json.dumps, lines)))


@pytest.fixture(autouse=True)
def only_the_scripted_server(llm, monkeypatch):
    """Stops a connection to any other address before it is made, and fails the test."""
    others, resolve = [], socket.getaddrinfo

    def guarded(host, port, *arguments, **options):
        if (host, port) != llm.server_address:
            others.append((host, port))
            raise OSError("Not the scripted server.")
        return resolve(host, port, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setenv("RAG_LLM_BASE_URL", llm.url.removesuffix("/v1"))
    yield
    assert others == []


def streamed(model):
    return "".join(Llm(model, Settings.load()).reply(HELLO, stream=True))


@pytest.mark.parametrize(
    "model, reply, path",
    [
        ("gemini/gemini-flash-latest", Reply(raw=json.dumps(GEMINI)), ":generateContent"),
        ("ollama_chat/llama3.2", ollama(TEXT), "/api/chat"),
    ],
)
def test_settings_alone_reach_the_provider(llm, sample_store, tmp_path, monkeypatch, model, reply, path):
    (tmp_path / ".env").write_text("RAG_LLM_API_KEY=from-dot-env\n")
    monkeypatch.setenv("RAG_LLM", model)
    llm.script(reply)
    answer = Index.open(sample_store).ask(BATTERY)
    assert (answer.text, answer.usage.completion_tokens, answer.status) == (TEXT, 20, "answered")
    (request,) = llm.requests
    assert path in request["path"] and "from-dot-env" in str(request)


@pytest.mark.parametrize(
    "provider",
    "openai anthropic gemini azure azure_ai groq mistral openrouter ollama_chat hosted_vllm litellm_proxy".split(),  # noqa: SIM905
)
def test_no_providers_key_goes_to_another_address(llm, monkeypatch, provider):
    for name in VARIABLES:
        monkeypatch.setenv(name, "providers-own-secret")
    llm.script(Reply("Who are you?", 401))
    with pytest.raises(LlmError):
        Llm(f"{provider}/m", Settings.load()).complete(HELLO)
    assert llm.requests and "providers-own-secret" not in str(llm.requests)


@pytest.mark.parametrize(
    "model, address, key",
    [
        ("openai/m", None, None),
        ("openai/m", "https://eu.api.openai.com/v1", None),
        ("openai/m", "https://api.openai.com.example/v1", "none"),
        ("azure/m", "https://mine.openai.azure.com", None),
        ("groq/m", "https://api.groq.com/openai/v1", "groq"),
        ("together_ai/m", None, "none"),  # which would otherwise be sent OpenAI's
    ],
)
def test_a_provider_gets_its_own_key_and_no_other(tmp_path, monkeypatch, model, address, key):
    (tmp_path / ".env").write_text("OPENAI_API_KEY=openai\nGROQ_API_KEY=groq\n")
    monkeypatch.setenv("RAG_LLM_BASE_URL", address or "")
    assert route_for(model, Settings.load()).key == key


def test_the_judge_and_the_vision_model_keep_the_key_back_too(llm, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "providers-own-secret")
    settings = Settings.load()
    for own_address in (None, settings.llm_base_url):
        Llm("openai/second", settings_for("openai/second", settings, own_address)).complete(HELLO)
    assert len(llm.requests) == 2 and "providers-own-secret" not in str(llm.requests)


@pytest.mark.parametrize("prompt, least", [("Hello", 4096), ("7 " * 9000, 10_024), ("語" * 20_000, 21_024)], ids=list("abc"))  # fmt: skip
def test_ollamas_context_holds_the_prompt_and_the_reply(llm, prompt, least):
    llm.script(ollama(TEXT))
    assert Llm("ollama_chat/m", Settings.load()).complete([{"role": "user", "content": prompt}]).usage.cost is None
    assert least <= llm.requests[0]["options"]["num_ctx"] <= 2 * least


@pytest.mark.parametrize("reply", ["<think>Let me see.</think>\n\nIt is 12.", "\n<thinking>a<b</thinking>It is 12."])
def test_thoughts_never_reach_a_stream(llm, reply):
    llm.script(reply)
    assert streamed("openai/m") == Llm("openai/m", Settings.load()).complete(HELLO).text == "It is 12."


def test_nor_do_those_that_ollama_leaves_in_the_text(llm):
    pieces = ["<think>", "Let me", " see.", "</think>", "\n\n", "It is", " 12.", ""]
    llm.script(lambda request: ollama(*pieces) if request.get("stream") else ollama("".join(pieces)))
    assert streamed("ollama_chat/m") == "It is 12."


def test_a_thought_that_the_template_opened_is_not_in_the_answer_nor_in_later_streams(llm):
    llm.script("Let me see.</think>It is 12.")
    assert streamed("openai/DeepSeek-R1-Distill-Qwen-7B") == "It is 12."
    assert Llm("openai/m", Settings.load()).complete(HELLO).text == streamed("openai/m") == "It is 12."


@pytest.mark.parametrize("thought", ["", "<think>On and on"])
def test_thinking_does_not_use_up_the_default_token_limit(llm, monkeypatch, thought):
    llm.script(lambda request: "12." if request["max_tokens"] > 5000 else Reply(thought, finish_reason="length"))
    assert streamed("openai/m") == streamed("openai/m") == "12."
    assert len(llm.requests) == 3
    monkeypatch.setenv("RAG_LLM_MAX_TOKENS", "1024")
    with pytest.raises(LlmError, match="RAG_LLM_MAX_TOKENS"):
        streamed("openai/m")


def test_a_known_reasoning_model_gets_room_at_once_and_geminis_wait_is_obeyed(llm):
    error = {"code": 429, "message": "Quota exceeded. " * 40, "details": [{"retryDelay": "1s"}]}
    llm.script(Reply(status=429, raw=json.dumps({"error": error})), Reply(raw=json.dumps(GEMINI)))
    assert Llm("gemini/gemini-flash-latest", Settings.load()).complete(HELLO).text == TEXT
    assert llm.times[1] - llm.times[0] >= 1
    assert llm.requests[0]["generationConfig"]["max_output_tokens"] > 8000


@pytest.mark.parametrize("model, calls", [("azure/my-deployment", 2), ("openai/behind-a-gateway", 3)])
def test_parameters_that_a_reasoning_model_rejects_are_left_out(llm, model, calls):
    def reasoning_model(request):
        if "max_tokens" in request:
            return Reply("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.", 400)
        if "temperature" in request:
            return Reply("Unsupported value: 'temperature' does not support 0 with this model.", 400)
        return "12."

    llm.script(reasoning_model)
    assert streamed(model) == streamed(model) == "12."
    assert len(llm.requests) == calls + 1
