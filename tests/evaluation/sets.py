"""A folder and a question set on which keywords find everything and vectors little."""

import json
import random
from functools import partial

from rag_assets.evaluation.candidate import candidate
from rag_assets.evaluation.questions.table import stored_questions, update_questions
from rag_assets.evaluation.report.export import publish_report
from rag_assets.evaluation.report.report import build_report
from rag_assets.evaluation.scoring.answer_scores import score_answers
from rag_assets.evaluation.scoring.answers import write_answers
from rag_assets.evaluation.scoring.cell import Cell, Strategy
from rag_assets.evaluation.scoring.retrieval_scores import score_retrieval
from rag_assets.releases.plan import plan
from rag_assets.writing.writer import writing


def write_set(project, count):
    codes = random.Random(0).sample(range(10**7, 10**8), count)
    rows = []
    for number, code in enumerate(codes):
        fact = f"Parcel {code} is kept on shelf {number}."
        project.put(f"{number}/note.txt", fact)
        evidence = [{"document": f"{number}/note.txt", "quote": fact}]
        rows.append(
            {
                "id": f"q{number}",
                "question": f"Where is parcel {code} kept?",
                "answer": f"On shelf {number}.",
                "evidence": evidence,
            }
        )
    return write_questions(project, rows)


def write_questions(project, rows, mode="w"):
    path = project.root / "questions.jsonl"
    with path.open(mode) as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def open_cell(project, retriever="bm25"):
    """The cell and the stored questions, as the assets get them."""
    build = plan(project.request())
    with writing(build.store, 0) as writer:
        update_questions(writer, str(project.root / "questions.jsonl"))
        release, questions = candidate(writer, build.settings, ["structured"]), stored_questions(writer)
    return Cell(build.store, partial(writing, build.store, 0), release, Strategy("structured", retriever)), questions


def report_on(cell, questions):
    with writing(cell.store, 0) as writer:
        report = build_report(writer, cell.release, questions, [cell.strategy])
        publish_report(writer, report)
    return report


def measured(project, retriever="bm25"):
    """The report on the project's question file, with answers."""
    cell, questions = open_cell(project, retriever)
    for stage in (score_retrieval, write_answers, score_answers):
        stage(cell, questions)
    return report_on(cell, questions)
