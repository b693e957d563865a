"""Marks on replies become a question set, and none is lost."""

import json
import multiprocessing
import os
import time

import pytest

from rag_assets.evaluation.questions.files import read_questions
from rag_assets.evaluation.questions.marks import Exchange, Marks, history_of
from rag_assets.evaluation.questions.table import question_path, question_set
from rag_runtime import Answer, RagError
from rag_runtime.store.reader import Store
from tests.evaluation.sets import write_questions
from tests.indexing.test_releases import stored_anywhere
from tests.project import BREAD, OWLS

REFUSED = Answer("No.", True, "extractive", "", [], 0, status="refused")


def mark_many(store, name, count, acknowledged):
    for number in range(count):
        Marks(Store(store)).record(Exchange(f"{name} {number}", REFUSED), "not_in_documents")
        acknowledged.value = number + 1


def test_no_mark_is_lost_to_a_second_user_or_to_a_kill(tmp_path):
    context = multiprocessing.get_context("spawn")
    counts = {name: context.Value("i", 0, lock=False) for name in ("first", "second", "killed")}
    users = [
        context.Process(target=mark_many, args=(tmp_path, name, 10**6 if name == "killed" else 60, count))
        for name, count in counts.items()
    ]
    for user in users:
        user.start()
    while users[2].is_alive() and counts["killed"].value < 20:
        time.sleep(0.01)
    users[2].kill()
    for user in users:
        user.join()
    saved = {one.question for one in read_questions(tmp_path / "marks.jsonl")}
    assert (counts["first"].value, counts["second"].value) == (60, 60)
    assert saved >= {f"{name} {number}" for name, count in counts.items() for number in range(count.value)}


def test_a_persons_edits_stay_and_a_changed_mark_replaces_only_its_own_line(project):
    marks, exchange = Marks(project.store), Exchange("Why\u2028not?\n=1+1", REFUSED)
    marks.record(exchange, "wrong")
    marks.path.write_bytes(b"\xef\xbb\xbf" + marks.path.read_bytes() + b'{"question": "Mine?"}\r\n{"question": "half')
    marks.path.chmod(0o600)
    marks.record(exchange, "not_in_documents")
    *own, last = marks.path.read_text().removesuffix("\n").split("\n")
    assert own == ['{"question": "Mine?"}', '{"question": "half']
    assert (json.loads(last)["question"], json.loads(last)["answerable"]) == (exchange.question, False)
    assert marks.path.stat().st_mode & 0o777 == 0o600


def test_a_mark_that_cannot_be_saved_says_so_and_does_not_count(project):
    os.environ["RAG_MARKS"] = str(project.put("file.txt", "") / "marks.jsonl")
    exchange = Exchange("Why?", REFUSED)
    with pytest.raises(RagError, match="RAG_MARKS"):
        Marks(project.store).record(exchange, "wrong")
    assert exchange.mark is None


def test_marks_are_the_set_or_join_it_and_repeats_count_once(project):
    for question, mark in (("why?", "wrong"), ("Why?", "not_in_documents"), ("How?", "not_in_documents")):
        Marks(project.store).record(Exchange(question, REFUSED), mark)
    assert [one.question for one in question_set(project.store, question_path(project.store, None))] == ["Why?", "How?"]
    own = write_questions(project, [{"question": "How?", "answerable": False}, {"question": "When?"}])
    assert [one.question for one in question_set(project.store, own)] == ["How?", "When?", "Why?"]


def test_prune_erases_what_marks_quote_of_a_removed_document_and_no_more(project):
    project.write(owls=OWLS, bread=BREAD, secret="The barn owls' password is zqxjkvwp.")
    project.index()
    index, marks, exchanges = project.open(), Marks(project.store), []
    for question, where in (("What is the barn owls' password?", "secret.txt"), ("When do they hunt?", "owls.txt")):
        answer = index.ask(question, history=history_of(exchanges), where={"path": where})
        exchanges.append(Exchange(question, answer, None, tuple(exchanges)))
        marks.record(exchanges[-1], "right")
    assert all("zqxjkvwp" in line for line in marks.path.read_text().splitlines())
    (project.docs / "secret.txt").unlink()
    project.index()
    project.prune()
    assert not stored_anywhere(project, "zqxjkvwp")
    assert [one.question for one in read_questions(marks.path)] == ["When do they hunt?"]
