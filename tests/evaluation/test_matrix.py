import csv
import json
import re
from dataclasses import replace

import dagster as dg
import pytest

from rag_assets.defs import launching
from rag_assets.defs.evaluating import evaluate_matrix, promote
from rag_assets.defs.evaluation_assets import Evaluating
from rag_assets.evaluation.scoring import retrieval_scores
from rag_assets.evaluation.scoring.answer_scores import score_answers
from rag_assets.evaluation.scoring.answers import write_answers
from rag_assets.evaluation.scoring.retrieval_scores import score_retrieval
from rag_assets.releases.changes import pending
from rag_assets.releases.plan import plan
from tests.evaluation.sets import open_cell, report_on, write_questions, write_set
from tests.indexing.test_releases import stored_anywhere
from tests.project import OWLS
from tests.scripted_llm import Reply


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as instance:
        yield instance


def test_the_command_measures_the_cells_and_publishes_nothing(project, monkeypatch):
    path = write_set(project, 6)
    hostile = '=HYPERLINK("x") <img src=x onerror=alert(1)>'
    write_questions(
        project,
        [{"question": hostile, "answerable": False}, {"question": "Lost?", "evidence": {"document": "gone"}}],
        "a",
    )
    release = project.index().release
    tracking = f"sqlite:///{project.root}/mlflow.db"
    options = ["--chunker", "fixed", "--retriever", "bm25", "--retriever", "dense"]
    result = project.json("evaluate", path, *options, env={"MLFLOW_TRACKING_URI": tracking})

    assert [(cell["chunker"], cell["retriever"], cell["questions"]) for cell in result["cells"]] == [
        ("fixed", "bm25", 8),
        ("fixed", "dense", 8),
    ]
    metrics = result["cells"][0]["metrics"]
    assert metrics["evidence_recall"] == {
        "mean": 1,
        "low": pytest.approx(0.61, abs=0.01),
        "high": 1,
        "n": 6,
        "failed": 0,
    }
    assert (metrics["ndcg@10"]["mean"], metrics["missed_refusals"]["mean"]) == (1, 0)
    assert (metrics["right_answers"]["n"], metrics["right_answers"]["mean"]) == (7, pytest.approx(6 / 7))
    assert [(miss["question"], miss["step"]) for miss in result["misses"]] == [("Lost?", "not parsed")]
    assert result["best"] == {"chunker": "fixed", "retriever": "bm25"}
    assert result["problems"] == [{"question": "line-8", "line": 8, "reason": "gone is not indexed."}]
    assert project.open().release == release
    assert not project.index().published

    page = (project.path / "reports/report.html").read_text()
    assert (result["report"], "&lt;img src=x" in page, "<img" in page) == (
        str(project.path / "reports/report.html"),
        True,
        False,
    )
    with (project.path / "reports/questions.csv").open(encoding="utf-8-sig") as file:
        assert f"'{hostile}" in [row["question"] for row in csv.DictReader(file)]

    from mlflow import MlflowClient

    client = MlflowClient(tracking)
    runs = client.search_runs([client.get_experiment_by_name("rag-assets").experiment_id])
    assert {run.data.params["retriever"]: run.data.metrics["evidence_recall"] for run in runs} == {
        "bm25": 1,
        "dense": 1,
    }


def test_work_is_never_done_twice(project, monkeypatch):
    write_set(project, 5)
    project.index()
    scored = retrieval_scores._scored
    with monkeypatch.context() as patch, pytest.raises(KeyError):
        patch.setattr(
            retrieval_scores,
            "_scored",
            lambda *args, **options: {}[0] if args[2].id == "q3" else scored(*args, **options),
        )
        score_retrieval(*open_cell(project))

    def computed():
        return [stage(*open_cell(project)).computed for stage in (score_retrieval, write_answers, score_answers)]

    assert computed() == [2, 5, 5]
    assert computed() == [0, 0, 0]
    write_questions(project, [{"question": "What is on shelf 2?"}], "a")
    assert computed() == [1, 1, 1]
    project.write(owls=OWLS)
    project.index()
    assert computed() == [6, 6, 6]


def test_some_reranked_searches_are_timed_and_a_set_that_keeps_none_of_them_is_still_reported(project):
    path = write_set(project, 5)
    project.index()
    options = ["evaluate", path, "--chunker", "structured", "--retriever", "hybrid_weighted+rerank", "--no-answers"]
    metrics = project.json(*options)["cells"][0]["metrics"]
    assert (metrics["search_ms"]["n"], metrics["evidence_recall"]["n"]) == (2, 5)
    path.write_text("".join(path.read_text().splitlines(keepends=True)[1:4]))
    assert "hybrid_weighted+rerank" in project.rag(*options).stdout
    assert "Quality against latency" not in (project.path / "reports/report.html").read_text()


def test_a_failed_answer_is_counted_and_tried_again(project, llm):
    write_set(project, 3)
    project.index()
    llm.script(Reply("No", 400), "On shelf 1 [1].")
    cell, questions = open_cell(project)
    for stage in (score_retrieval, write_answers, score_answers):
        stage(cell, questions)
    metrics = report_on(cell, questions).cells[0].metrics
    assert (metrics["false_refusals"].n, metrics["false_refusals"].failed) == (2, 1)
    assert (metrics["tokens"].mean, metrics["cost"].mean) == (120, None)
    assert write_answers(cell, questions).computed == 1


def test_a_reliably_better_cell_is_promoted_and_the_report_then_says_that_it_is_stale(project, instance, monkeypatch):
    monkeypatch.setenv("RAG_EVALUATION_CHARS", "40")
    monkeypatch.setenv("RAG_PASSAGES", "1")
    path = write_set(project, 40)
    project.index(retriever="dense", chunker="fixed", document_prefix="The same long preamble. " * 8)
    evaluating = Evaluating(questions=str(path), chunkers=["fixed"], retrievers=["bm25"])
    report = evaluate_matrix(project.request(), evaluating, instance)
    assert (report.metric, notices(project)) == ("answer_utility", ("", ""))
    release, reason = promote(project.request(), report, instance)
    served = project.store.served()
    assert (served.id, served.contents.retriever, reason[:22]) == (release, "bm25", "Promoted fixed / bm25.")
    assert all("other settings (the default chunker or retriever)" in notice for notice in notices(project))
    assert not project.index().published

    project.rag("rollback")
    assert notices(project) == ("", "")
    project.write(owls=OWLS)
    launching.reindex(project.request(), instance)
    assert all("other documents than" in notice for notice in notices(project))


def notices(project):
    page = (project.path / "reports/report.html").read_text()
    return re.search('id="stale" role="alert">(.*?)</p>', page)[1], json.loads(
        project.store.files.read("reports/report.json")
    )["stale"]


def test_promotion_fits_the_thresholds_of_the_served_cell_and_reports_the_held_out_gain(project, instance):
    path = write_set(project, 40)
    project.index(retriever="bm25")
    launching.reindex(replace(project.request(), threshold=-20.0, answer_threshold=1.0), instance)
    write_questions(
        project,
        [{"question": f"Which cup is kept for the winner of {1990 + n}?", "answerable": False} for n in range(12)],
        "a",
    )
    question = json.loads(path.read_text().splitlines()[0])["question"]
    assert [project.open().ask(one).status for one in (question, "Which cup is kept for the winner?")] == [
        "unsure",
        "unsure",
    ]

    evaluating = Evaluating(questions=str(path), chunkers=["structured"], retrievers=["bm25"])
    report = evaluate_matrix(project.request(), evaluating, instance)
    _, reason = promote(project.request(), report, instance)
    assert "On 52 questions, each held out from its fit" in reason and "a reliable gain" in reason
    served = project.store.served().contents
    assert (served.rerank_threshold, served.answer_threshold) == report.fit.thresholds
    assert [project.open().ask(one).status for one in (question, "Which cup is kept for the winner?")] == [
        "answered",
        "refused",
    ]
    assert not project.index().published

    project.index(reranker="none", force=True)
    served = project.store.served().contents
    assert (served.rerank_threshold, served.answer_threshold) == (None, None)


def test_the_gate_keeps_back_settings_that_find_as_much_and_answer_worse(project, instance):
    write_set(project, 8)
    project.index(retriever="bm25")
    open_cell(project)
    worse = replace(project.request(chunk_size=400), threshold=100.0)
    rejection = launching.reindex(worse, instance).rejection
    assert "answer_utility falls" in rejection and "right_answers goes from 1.000 to 0.000" in rejection


def test_too_few_questions_change_nothing(project, instance, monkeypatch):
    path = write_set(project, 3)
    release = project.index(retriever="dense").release
    evaluating = Evaluating(questions=str(path), chunkers=["structured"], retrievers=["bm25"], answers=False)
    promoted, reason = promote(project.request(), evaluate_matrix(project.request(), evaluating, instance), instance)
    assert (promoted, project.open().release) == (None, release)
    assert reason.startswith("Nothing was promoted")


def test_the_gate_keeps_worse_settings_back_and_still_publishes_deletions(project, instance, monkeypatch):
    write_set(project, 8)
    for number in range(8):  # readable only while any encoding is allowed
        note = project.docs / f"{number}/note.txt"
        note.write_bytes(f"{note.read_text()} Ask at the café.".encode("cp1252"))
    project.write(owls=OWLS, **{f"stays{number}": f"Note {number} stays." for number in range(9)})
    project.index(retriever="bm25")
    open_cell(project)
    (project.docs / "owls.txt").unlink()
    monkeypatch.setenv("RAG_ENCODINGS", "utf_8")

    summary = launching.reindex(project.request(), instance)
    assert "These 8 lose: q0, q1" in summary.rejection
    assert (summary.documents["removed"], len(project.documents())) == (1, 17)
    assert project.store.served().contents.settings["encodings"] == []
    assert pending(plan(project.request())) is None

    project.write(owls=OWLS)
    summary = launching.reindex(project.request(unattended=True), instance)
    assert (summary.rejection, summary.parsed, len(project.documents())) == (None, 1, 18)
    assert project.index(force=True).documents["failed"] == 8


def test_prune_erases_a_deleted_document_from_the_evaluation_too(project):
    write_set(project, 2)
    project.write(secret="The password is zqxjkvwp.")
    evidence = {"document": "secret.txt", "quote": "password is zqxjkvwp"}
    write_questions(project, [{"question": "What is the password?", "answer": "zqxjkvwp", "evidence": [evidence]}], "a")
    project.index()
    cell, questions = open_cell(project)
    for stage in (score_retrieval, write_answers, score_answers):
        stage(cell, questions)
    report_on(cell, questions)
    (project.docs / "secret.txt").unlink()
    project.index()
    score_retrieval(*open_cell(project))
    project.prune()
    assert not stored_anywhere(project, "zqxjkvwp")
    assert score_retrieval(*open_cell(project)).computed <= 1


def test_drafted_questions_are_spread_verified_and_marked(project, llm):
    write_set(project, 4)
    project.index()

    def draft(request):
        fact = next(line for line in request["messages"][1]["content"].splitlines() if line.startswith("Parcel"))
        return (
            "Here:\n```json\n"
            + json.dumps({"question": f"Where is {fact[:15]}?", "answer": 1, "quote": fact.upper()})
            + "\n```"
        )

    llm.script('{"question": "Invented?", "answer": "a", "quote": "This sentence is in no document at all."}', draft)
    assert project.json("questions", "generate", "-n", "3", "--output", "new.jsonl")["questions"] == 3
    rows = [json.loads(line) for line in (project.root / "new.jsonl").read_text().splitlines()]
    evidence = [row["evidence"][0] for row in rows]
    assert (len({one["document"] for one in evidence}), {row["labelled_by"] for row in rows}) == (3, {"model"})
    assert all(one["quote"] in project.open().text(one["document"]) for one in evidence)
    assert "File exists" in project.rag("questions", "generate", "--output", "new.jsonl", check=False).stderr


def test_evidence_that_is_not_served_yet_is_measured_and_compared_with_nothing(project, instance):
    project.write(owls=OWLS)
    project.index()
    evaluating = Evaluating(
        questions=str(write_set(project, 2)), chunkers=["structured"], retrievers=["bm25"], answers=False
    )
    evaluate_matrix(project.request(), evaluating, instance)
    assert "holds none of the evidence" in (project.path / "reports/report.html").read_text()
