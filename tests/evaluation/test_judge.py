"""Real ragas, against a scripted judge."""

import json

import pytest

from rag_assets import progress
from rag_assets.evaluation.scoring.answer_scores import score_answers
from rag_assets.evaluation.scoring.answers import write_answers
from rag_assets.evaluation.scoring.metrics import metrics_of
from rag_assets.evaluation.scoring.retrieval_scores import score_retrieval
from tests.evaluation.sets import open_cell, report_on, write_questions
from tests.project import OWLS
from tests.scripted_llm import Reply

QUESTION = "What do barn owls hunt?"


def verdicts(request, yes=1, statements=("one", "two")):
    """Half of the statements hold."""
    prompt = request["messages"][0]["content"]
    if "NLIStatementOutput" in prompt:
        reply = {"statements": [{"statement": "s", "reason": "r", "verdict": verdict} for verdict in (yes, 0)]}
    elif "StatementGeneratorOutput" in prompt:
        reply = {"statements": statements}
    elif "AnswerRelevanceOutput" in prompt:
        reply = {"question": QUESTION, "noncommittal": yes - 1}
    elif "ContextPrecisionOutput" in prompt:
        reply = {"reason": "r", "verdict": yes}
    else:
        reply = {"classifications": [{"statement": "s", "reason": "r", "attributed": one} for one in (yes, 0, 0, 0)]}
    return json.dumps(reply)


@pytest.fixture
def judged(project, llm, monkeypatch):
    monkeypatch.delenv("RAG_LLM")
    monkeypatch.setenv("RAG_JUDGE", "openai/judge")
    project.write(owls=OWLS)
    project.index()
    write_questions(
        project, [{"question": QUESTION, "answer": "Voles."}, {"question": "Who won the cup?", "answerable": False}]
    )

    def judged(*replies):
        llm.script(*replies)
        cell, questions = open_cell(project)
        for stage in (score_retrieval, write_answers, score_answers):
            stage(cell, questions)
        metrics = report_on(cell, questions).cells[0].metrics
        return {
            name: (None if (mean := metrics[name].mean) is None else round(mean, 3), metrics[name].failed)
            for name in metrics_of("judge")
        }

    return judged


GOOD = {"faithfulness": (0.5, 0), "answer_relevancy": (1, 0), "context_precision": (1, 0), "context_recall": (0.25, 0)}


def test_good_replies_are_scored_and_the_calls_are_stated_first(judged, llm, project, monkeypatch):
    notes = []
    listener = progress.Listener()
    listener.note = lambda message: notes.append((message, len(llm.requests)))
    with progress.watched_by(listener):
        assert judged(verdicts) == GOOD
    assert notes == [("Judging structured / bm25 takes 7 calls to openai/judge.", 0)]
    assert len(llm.requests) == 7  # none for the refusal

    monkeypatch.setenv("RAG_JUDGE", "openai/another")
    assert [stage(*open_cell(project)).computed for stage in (write_answers, score_answers)] == [0, 4]


def test_fenced_and_rate_limited_replies_are_as_good(judged):
    limited = Reply("Slow down", 429)
    assert judged(*[limited] * 5, lambda request: f"Sure {{:}}\n```json\n{verdicts(request)}\n```") == GOOD


def test_malformed_and_out_of_range_replies_fail_and_are_tried_again(judged):
    failed = dict.fromkeys(metrics_of("judge"), (None, 1))
    assert judged("I think it is fine.") == failed
    assert judged(lambda request: verdicts(request, yes=5)) == failed
    assert judged(lambda request: verdicts(request, statements=[])) == GOOD | {"faithfulness": (None, 1)}
    assert judged(verdicts) == GOOD


def test_a_dead_judge_is_given_up_on(judged, llm, project, monkeypatch):
    monkeypatch.setenv("RAG_JUDGE_CONCURRENCY", "1")
    write_questions(project, [{"question": f"{QUESTION} ({number})", "answer": "Voles."} for number in range(3)])
    assert judged(Reply("No", 400)) == dict.fromkeys(metrics_of("judge"), (None, 3))
    assert len(llm.requests) == 5
