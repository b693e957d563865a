import json
from pathlib import Path

import pytest

from tests.answering.folders import assert_sound, index_of, plain

FOLDER = Path(__file__).with_name("cases")
CASES = [json.loads(line) for line in (FOLDER / "cases.jsonl").read_text("utf-8").splitlines()]


def test_the_cases(tmp_path_factory, subtests):
    index = index_of(tmp_path_factory, {path.name: path.read_bytes() for path in (FOLDER / "documents").iterdir()})
    for case in CASES:
        with subtests.test(case["file"]):
            text = plain(index.text(case["file"]))
            assert [part for part in case.get("text_has", []) if plain(part) not in text] == []
            assert [part for part in case.get("text_lacks", []) if plain(part) in text] == []
            if "question" in case:
                assert_sound(index, answer := index.ask(case["question"]))
                assert [part for part in case["answer_has"] if plain(part) not in plain(answer.text)] == []


@pytest.mark.parametrize("name, rule", [("rain.md", True), ("rain.csv", False)])
def test_a_wide_row_is_quoted_by_the_cell_that_is_asked_for(tmp_path_factory, name, rule):
    rows = [["Town", *(f"Week {week} rainfall" for week in range(1, 201))], *[["---"] * 201] * rule]
    rows += [[town, *(str(first + week) for week in range(1, 201))] for town, first in [("Hull", 1000), ("York", 3000)]]
    text = "\n".join(f"| {' | '.join(row)} |" if rule else ",".join(row) for row in rows)
    index = index_of(tmp_path_factory, {name: text})
    assert_sound(index, answer := index.ask("What was the rainfall in York in week 137?"))
    assert "Town | Week 137 rainfall\nYork | 3137" in answer.text


def test_each_chunk_of_a_table_has_its_caption_and_units(project):
    rows = "\n".join(f"| Route {number} | {number + 100} |" for number in range(150))
    project.put("fares.md", f"Passengers by route (in thousands):\n\n| Route | Count |\n|---|---|\n{rows}")
    project.index()
    first, *rest = project.chunks()
    assert "in thousands" in first[4] and len(rest) > 3
    assert all(context.endswith("(in thousands):\nRoute | Count") for _, _, _, context, _ in rest)
