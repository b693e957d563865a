"""Which replies count as right, and the step that lost each of the others."""

import pytest

from rag_assets.evaluation.questions.files import read_questions
from rag_assets.evaluation.questions.locating import Locator
from rag_assets.evaluation.questions.question import Question
from rag_assets.evaluation.scoring.correctness import Labels
from tests.evaluation.sets import measured, write_questions
from tests.project import BREAD, OWLS, TIDES

DOCUMENT = "member-handbook.md"
SHARES = "Shares cost £25 each, and every member must hold at least four."
OTHER = "No member may hold more than 800 shares."


@pytest.mark.parametrize(
    "labels, quotes, is_right",
    [
        ({"evidence": {"document": DOCUMENT, "quote": SHARES}}, [OTHER, SHARES], True),
        ({"evidence": {"quote": "cost £25"}}, [SHARES], True),
        ({"evidence": {"quote": f"{SHARES} {OTHER}"}}, [f"Shares. {SHARES}"], True),
        ({"evidence": {"quote": SHARES}}, [f"at least four. {OTHER}"], False),
        ({"evidence": {"quote": SHARES}}, ["x" * 700, SHARES], False),
        ({"evidence": {"document": "members/tariffs-and-billing.md"}}, [SHARES], False),
        ({"evidence": {"document": DOCUMENT, "page": 2}}, [OTHER], True),
        ({"evidence": {"document": DOCUMENT, "page": 3, "quote": SHARES}}, [SHARES], False),
        ({"answer": "£25"}, [SHARES], True),
        ({"answer": "80"}, [OTHER], False),
        ({"answer": "A share is twenty-five pounds, and four is the least."}, [SHARES], None),
        ({"keywords": ["25", "four"]}, [SHARES], True),
        ({"wrong": {"document": DOCUMENT, "quote": OTHER}}, [OTHER], False),
        ({"wrong": {"document": DOCUMENT, "quote": OTHER}}, [OTHER, SHARES], None),
        ({"evidence": {"quote": f"{SHARES} {OTHER}"}, "wrong": {"quote": OTHER}}, [OTHER], False),
        ({"evidence": {"quote": f"{SHARES} {OTHER}"}, "wrong": {"quote": OTHER}}, [SHARES], True),
        ({"evidence": {"document": "before/it-moved.md", "quote": SHARES}}, [SHARES], True),
        ({"evidence": {"document": DOCUMENT, "quote": "Shares cost £9."}, "labelled_by": "mark"}, [SHARES], None),
        ({"labelled_by": "mark"}, [], False),
        ({}, [SHARES], None),
    ],
)
def test_a_reply_is_judged_by_whatever_labels_there_are(sample, labels, quotes, is_right):
    quoted = [{"document": DOCUMENT, "pages": [2], "text": text} for text in quotes]
    assert Labels(Question(question="?", **labels), Locator(sample)).accept(" ".join(quotes), quoted) is is_right


def test_each_miss_names_the_step_that_lost_it(project, monkeypatch):
    monkeypatch.setenv("RAG_PASSAGES", "1")
    monkeypatch.setenv("RAG_RERANK_THRESHOLD", "-5")
    project.write(
        owls=f"{OWLS}\n\nThe car park closes at ten on Sundays.",
        bread=BREAD,
        tides=TIDES,
        books="Many books are on owls.",
    )
    project.index(retriever="bm25")
    hunt = "When do barn owls hunt voles?"
    rows = {
        "not parsed": (hunt, "Owls hunt at noon."),
        "not retrieved": (hunt, "wild yeast ferments"),
        "ranked low": (hunt, "Many books are on owls."),
        "not quoted": (hunt, "The car park closes at ten"),
        "refused": ("Is the moon made of cheese, and what does a kilo cost?", TIDES),
    }
    write_questions(
        project,
        [{"id": step, "question": question, "evidence": {"quote": quote}} for step, (question, quote) in rows.items()]
        + [
            {"id": "not refused", "question": hunt, "answerable": False},
            {"id": "not located", "question": hunt, "wrong": {"quote": OWLS}},
            {"id": "right", "question": hunt, "evidence": {"quote": "hunt voles at night"}},
        ],
    )
    report = measured(project)
    assert (
        [miss.step for miss in report.misses]
        == [miss.id for miss in report.misses]
        == [*rows, "not refused", "not located"]
    )
    metrics = report.headline.metrics
    assert (metrics["right_answers"].mean, metrics["wrong_answers"].mean) == pytest.approx((1 / 7, 6 / 8))


def test_questions_take_a_history_and_a_filter(project):
    project.write(owls=OWLS, bread=BREAD, north="The gate opens at six.", south="The gate opens at nine.")
    project.index(retriever="bm25")
    gate, bread = "When does the gate open?", [["Why does sourdough bread rise?", "Because of yeast."]]
    write_questions(
        project,
        [
            {"question": gate, "where": {"path": "south.txt"}, "evidence": {"document": "south.txt"}},
            {"question": gate, "where": {"path": "north.txt"}, "evidence": {"document": "north.txt"}},
            {"question": "Tell me more", "history": bread, "evidence": {"document": "bread.txt"}},
            {"question": gate, "where": {"colour": "red"}, "evidence": {"document": "north.txt"}},
        ],
    )
    report = measured(project)
    for metric in ("right_answers", "mrr@10"):
        assert list(report.headline.scores(metric).values()) == [1, 1, 1, 0]
    assert "No document has the field 'colour'" in report.problems[0].reason


def test_a_spreadsheet_has_them_as_conditions_and_as_json(tmp_path):
    (path := tmp_path / "set.csv").write_text(
        'question,where,history\nWhy?,format=pdf; year>=2020,"[[""Who?"", ""Me.""]]"\n'
    )
    (question,) = read_questions(path)
    assert (question.where, question.history) == (
        {"format": {"in": ["pdf"]}, "year": {"gte": "2020"}},
        [("Who?", "Me.")],
    )
