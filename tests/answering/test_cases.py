import json
from functools import cache
from pathlib import Path

import pytest

from tests.answering.folders import assert_sound, index_of, plain
from tests.project import ROOT

FOLDERS = sorted(path.parent for path in Path(__file__).parent.glob("cases/*/cases.jsonl"))
CASES = [(folder, json.loads(line)) for folder in FOLDERS for line in (folder / "cases.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def index_for(tmp_path_factory):
    def build(folder):
        return index_of(tmp_path_factory, {path.name: path.read_bytes() for path in (folder / "documents").iterdir()})

    return cache(build)


@pytest.mark.parametrize("folder, case", CASES, ids=[case["question"] for _, case in CASES])
def test_case(index_for, folder, case):
    index = index_for(folder)
    answer = index.ask(case["question"], history=case.get("history"))
    assert_sound(index, answer)
    assert answer.status in case.get("status", ["answered", "unsure"])
    if answer.status == "answered" or not case.get("only_if_sure"):
        assert [part for part in case.get("answer_has", []) if plain(part) not in plain(answer.text)] == []
        assert [part for part in case.get("answer_lacks", []) if plain(part) in plain(answer.text)] == []
    if "first_cites" in case:
        assert answer.citations[0].passage.document == case["first_cites"]


def test_the_samples_questions(sample):
    questions = [json.loads(line) for line in (ROOT / "data/questions.jsonl").read_text().splitlines()]
    asked = [(one, sample.ask(one["question"])) for one in questions]
    assert [one["question"] for one, answer in asked if one["answerable"] and answer.refused] == []
    assert [one["question"] for one, answer in asked if not one["answerable"] and answer.status == "answered"] == []
    right = [
        all(plain(word) in plain(answer.text) for word in one["keywords"]) for one, answer in asked if one["answerable"]
    ]
    assert sum(right) >= 26  # one fewer than measured, since int8 models round differently on other processors
