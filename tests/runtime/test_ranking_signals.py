"""What hybrid_weighted finds that the chunk's own words and vector would not."""

from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from rag_runtime.inference.reranker import OnnxReranker
from rag_runtime.retrieval.merging import Hit
from rag_runtime.retrieval.packing import pack
from rag_runtime.retrieval.ranking import FEWEST_RERANKED
from rag_runtime.retrieval.search import Query, search
from rag_runtime.retrieval.snapshot import Snapshot
from tests.project import prose


def best(project, question):
    return project.open().search(question, retriever="hybrid_weighted")[0]


def test_the_document_that_a_question_names_comes_first(project):
    for name in ("NORTHBAY_2023", "NORTHBAY_2024", "SOUTHREEF_2024"):
        project.put(f"{name}.md", "# Accounts\n\nTurnover rose by a tenth over the year.")
    project.index()
    assert best(project, "How did North Bay's turnover change in FY2024?").document == "NORTHBAY_2024.md"


def test_the_subject_is_credited_to_the_chunks_near_it(project):
    for name, subject in (("a", "gannet"), ("b", "puffin")):
        project.put(f"{name}/notes.md", f"The {subject} lives on cliffs.\n\n## Diet\n\nIt eats sand eels.")
    project.index()
    found = project.open().search("What does the puffin eat?", retriever="hybrid_weighted")
    assert [(one.document, one.copies) for one in found if "eels" in one.text] == [("b/notes.md", ["a/notes.md"])]


def test_one_sentence_is_found_among_many_on_another_subject(project):
    project.write(log=f"{prose(1, 100)} The doctor visits on Tuesdays. {prose(2, 100)}")
    project.index()
    assert "doctor" in project.open().search("When is a physician available?")[0].text


def signals_by_text(project, question):
    index = project.open()
    ranker = search(Snapshot(project.store, index.manifest), index.settings, Query(question)).ranker
    rows, signals = ranker.signals(10)
    return {ranker.body(row): {name: one[at] for name, one in signals.items()} for at, row in enumerate(rows)}


def test_amounts_count_for_a_question_on_a_year_or_a_quantity_and_years_do_not(project):
    table, story = "Turnover | 48,200 | 51,900", "Turnover mattered in 2023 and 2024."
    project.write(table=table, story=story)
    project.index()
    for question in ("What was the turnover in 2024?", "How much turnover was there?"):
        signals = signals_by_text(project, question)
        assert (signals[table]["figures"], signals[story]["figures"]) == (1, 0)
    assert "figures" not in signals_by_text(project, "Why did turnover matter?")[table]


def test_an_identifier_is_found_first_without_the_reranker(project):
    rows = [f"B{number},Widget {number % 9},{number * 37 % 900}" for number in range(1000, 1600)]
    project.put("orders.csv", "\n".join(["Order,Item,Price", *rows]))
    project.put(
        "battery.md", "# Battery\n\n## About\n\nTell us about the 2,400 kWh battery: 600 kW, 48 modules, 720 V."
    )
    project.index()
    for code in (f"B{number}" for number in range(1005, 1600, 50)):
        assert f"{code} |" in project.open().search(f"Tell me about {code}", 1, retriever="hybrid_weighted")[0].text
    found = signals_by_text(project, "Tell me about B1005")
    assert [text for text, one in found.items() if one["identifier"]] == [text for text in found if "B1005" in text]


def test_a_chunk_stands_out_by_the_meaning_that_its_neighbours_lack(project):
    parts = {
        "Overview": "The Atlantic puffin is a seabird, and this is a guide to the Atlantic puffin.",
        "Looks": "It has a black back and a bright beak.",
        "Nests": "It digs burrows on cliff tops.",
        "Meals": "It takes sand eels and herring.",
    }
    project.put(
        "a.md", "# The Atlantic puffin\n\n" + "\n\n".join(f"## {name}\n\n{text}" for name, text in parts.items())
    )
    project.index()
    signals = signals_by_text(project, "What does the Atlantic puffin feed on?")
    assert "herring" in max(signals, key=lambda text: signals[text]["distinctive_meaning"])
    assert all(one["opens_section"] == 1 for one in signals.values())


def test_a_long_question_has_fewer_chunks_reranked(project, monkeypatch):
    project.write(log=prose(1, 300))
    project.index()
    counts, scores = [], OnnxReranker.scores
    monkeypatch.setattr(OnnxReranker, "scores", lambda *given: counts.append(len(given[2])) or scores(*given))
    for repeats in (1, 80):
        project.open().search("When is the ferry? " * repeats)
    assert counts[0] > counts[1] == FEWEST_RERANKED


def test_a_budget_goes_to_the_sentences_with_the_questions_terms():
    text = "Filler one here. The key is here. Filler two here. A key again here."
    hits = [Hit(0, 0, 33, 1.0, (0,)), Hit(0, 34, 68, 0.9, (1,))]
    packed = pack(hits, lambda _: text, lambda sentence: "key" in sentence, 38)
    assert [text[hit.start : hit.end] for hit in packed] == ["The key is here.", "A key again here."]


@given(
    st.lists(st.tuples(st.integers(0, 1), st.integers(0, 900), st.integers(1, 300)), min_size=1, max_size=20),
    st.integers(1, 900),
)
def test_packed_passages_never_overlap_or_exceed_the_budget(spans, budget):
    text = prose(1, 30)
    hits = [
        Hit(document, start, start + length, -rank / 20, (rank,))
        for rank, (document, start, length) in enumerate(spans)
    ]
    packed = pack(hits, lambda _: text, lambda sentence: "ferry" in sentence, budget)
    assert sum(hit.end - hit.start for hit in packed) <= budget
    assert [hit.score for hit in packed] == sorted((hit.score for hit in packed), reverse=True)
    assert not any(a.document == b.document and a.start < b.end and b.start < a.end for a, b in combinations(packed, 2))
