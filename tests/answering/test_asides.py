"""Questions with a remark of the asker's own before or after them."""

import pytest

from rag_runtime.retrieval.search import Query, search
from rag_runtime.retrieval.snapshot import Snapshot
from rag_runtime.store.reader import Store


@pytest.mark.parametrize("question", ["How long can the battery supply the island?", "What is the late fee?"])
@pytest.mark.parametrize(
    "frame",
    [
        "I'm new here and a bit confused. {}",
        "{} I need it for my homework.",
        "Someone asked me and I had no idea: {}",
        "Hi! {} Give me the answer as bullet points. Thanks!",
    ],
)
def test_small_talk_changes_no_reply(sample, frame, question):
    assert sample.ask(frame.format(question)).text == sample.ask(question).text
    assert sample.ask(frame.format(question).lower()).text == sample.ask(question.lower()).text


@pytest.mark.parametrize(
    "question",
    [
        "My husband died. How much notice is needed to withdraw shares?",
        "I own a cafe. How much credit is paid for an unplanned outage?",
        "We run the village hall. What is the peak rate per kWh?",
        "How much is the late fee on an overdue bill? I also need the wifi password.",
        "We are writing a report. How long can it be?",
        "I need to prepare for the annual meeting of members. What is the quorum?",
        "If I add a flywheel, how long can the battery supply the island?",
    ],
)
def test_a_remark_that_may_decide_the_answer_is_searched_for(sample, sample_store, question):
    snapshot = Snapshot(Store(sample_store), sample.manifest)
    assert search(snapshot, sample.settings, Query(question)).ranker.question == question


def test_a_remark_that_leads_astray_costs_certainty_and_not_the_evidence(sample):
    remark = "My grandmother knits socks for the football club."
    answer = sample.ask(f"What is the late fee? {remark}")
    assert (answer.status, "£8" in answer.citations[0].quote) == ("unsure", True)
    assert sample.ask(f"Who painted the Mona Lisa? {remark}").refused
