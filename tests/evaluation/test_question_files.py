import json

import pytest

from rag_assets.evaluation.questions.files import read_questions, unpack_corpus
from rag_assets.evaluation.questions.question import Evidence
from rag_runtime import RagError

CSV = [
    ["Our questions", "", "", "", "", "", ""],
    ["", "", "", "", "", "", ""],
    ["ID", "Question", "Answerable", "Keywords", "Document", "Quote", "Page"],
    ["1", '"Wie groß, in m²?"', "TRUE", '"Größe; m²"', "a.pdf", '"Zwei\nZeilen"', "2"],
    ["1", '"Wie groß, in m²?"', "TRUE", "", "b.txt", "", ""],
    ["2", "Who won?", "no", "", "", "", ""],
]


@pytest.mark.parametrize("delimiter, encoding", [(",", "utf-8-sig"), (";", "cp1252"), ("\t", "utf-16")])
def test_csv_as_spreadsheets_save_it(tmp_path, delimiter, encoding):
    path = tmp_path / "set.CSV"
    path.write_bytes("\r\n".join(delimiter.join(row) for row in CSV).encode(encoding))
    first, second = read_questions(path)
    assert (first.question, first.keywords, first.line) == ("Wie groß, in m²?", ["Größe", "m²"], 4)
    assert first.evidence == [Evidence(document="a.pdf", quote="Zwei\nZeilen", page=2), Evidence(document="b.txt")]
    assert (second.answerable, second.line) == (False, 7)


def test_json_lines_need_only_a_question(tmp_path):
    (tmp_path / "set.jsonl").write_text('\n{"question": "Why?", "colour": "red", "answer": 42, "evidence": null}\n')
    (question,) = read_questions(tmp_path / "set.jsonl")
    assert (question.id, question.answer, question.answerable, question.evidence) == ("line-2", "42", True, [])


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("set.jsonl", '{"question": "a"}\n{"question": ', "line 2: this is not a JSON object"),
        ("set.jsonl", '{"answer": "a"}', "line 1: question"),
        ("set.jsonl", '{"question": "a", "evidence": [{"page": 0}]}', "line 1: evidence.0.page"),
        ("set.jsonl", '{"id": 1, "question": "a"}\n{"id": 1, "question": "b"}', "also on line 1"),
        ("set.jsonl", "\n", "no questions"),
        ("set.csv", "query,answer\na,b", 'no column named "question"'),
        ("set.csv", 'question,answer\na,b\n"c,d\ne,f', "line 3"),
        ("set.csv", "question,answer\na,b\nwhy, then,c", "more cells than the header"),
    ],
)
def test_a_bad_set_is_named_with_its_line(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(RagError, match=message):
        read_questions(tmp_path / name)


def test_a_beir_folder_and_its_corpus_agree_on_names(tmp_path):
    (tmp_path / "qrels").mkdir()
    (tmp_path / "qrels/test.tsv").write_text("query-id\tcorpus-id\tscore\n7\t../a\t2\n7\tb\t0\n")
    (tmp_path / "queries.jsonl").write_text('{"_id": "7", "text": "Owls?"}\n{"_id": "8", "text": "Unjudged"}\n')
    (tmp_path / "corpus.jsonl").write_text(json.dumps({"_id": "../a", "title": "Owls", "text": "They hunt."}))
    (question,) = read_questions(tmp_path)
    unpack_corpus(tmp_path, tmp_path / "docs")
    ((document, grade),) = [(evidence.document, evidence.grade) for evidence in question.evidence]
    assert (grade, (tmp_path / "docs" / f"{document}.txt").read_text()) == (2, "Owls\n\nThey hunt.")
