import pytest

from rag_runtime import Index
from rag_runtime.answering.question.mentions import mentions_in
from rag_runtime.answering.question.sides import sides_of
from tests.answering.folders import assert_sound, index_of
from tests.project import prose

FILES = {
    "norvane-2021.md": "# Norvane report 2021\n\n## Fleet\n\nWe own 14 trawlers.\n\n## Staff\n\nWe employ 310 people.",
    "keldmar-2022.md": "# Keldmar report 2022\n\n## Fleet\n\nWe own 9 trawlers.\n\n## Staff\n\nWe employ 120 people.",
    "rules.md": "# Rules\n\n## Parking\n\nThe parking fee is £4 a day.\n\n## Mooring\n\nThe mooring fee is £19 a night.",
    "people.txt": "Sørensen keeps the lighthouse. Harding runs the chandlery in São Brás.",
}


@pytest.fixture(scope="module", params=[{}, {"exact_up_to": 256}], ids=["in memory", "large"])
def index(request, tmp_path_factory):
    index = index_of(tmp_path_factory, FILES | {"log.txt": prose(1, 900 if request.param else 1)}, **request.param)
    assert bool(index.manifest.contents.chunkers["structured"].vocabulary) == bool(request.param)
    return index


@pytest.mark.parametrize(
    "question, missing",
    [
        ("How many trawlers does Microsoft own?", "Microsoft"),
        ("how many trawlers does microsoft own", "microsoft"),
        ("how many trawlers does zentrix own", "zentrix"),
        ("How many trawlers did Norvane own in 2019?", "2019"),
        ("What is the mooring fee for berth B-17?", "B-17"),
        ("Who owns more trawlers, Norvane or Siemens?", "Siemens"),
    ],
)
def test_what_is_missing_is_named(index, question, missing):
    answer = index.ask(question)
    assert answer.status == "unsure"
    assert missing in answer.reason


def test_one_documents_name_and_anothers_year_are_not_an_answer(index):
    assert index.ask("How many trawlers did Norvane own in 2022?").status == "unsure"


@pytest.mark.parametrize(
    "question, parts",
    [
        ("Who owns more trawlers, Norvane or Keldmar?", ["14 trawlers", "9 trawlers"]),
        ("Does Keldmar employ more people than Norvane?", ["120", "310"]),
        ("Compare the parking fee with the mooring fee", ["£4", "£19"]),
    ],
)
def test_a_comparison_gives_each_side(index, question, parts):
    answer = index.ask(question)
    assert_sound(index, answer)
    assert all(part in answer.text for part in parts)


@pytest.mark.parametrize(
    "earlier, question, expected",
    [
        (["How many trawlers does Norvane own?"], "and Keldmar?", "9 trawlers"),
        (["How many trawlers does Norvane own?"], "and keldmar?", "9 trawlers"),
        (["What is the parking fee?"], "what about mooring?", "£19"),
        (["How many trawlers does Norvane own?", "and Keldmar?"], "How many people do they employ?", "120"),
        (["How many trawlers does Norvane own?"], "How many people are employed?", "310"),
        (["How many trawlers does Keldmar own?"], "How many people are employed?", "120"),
        (["How many trawlers does Norvane own?"], "What is the parking fee?", "£4"),
    ],
)
def test_a_follow_up_replaces_the_right_part(index, earlier, question, expected):
    answer = index.ask(question, history=[(one, "It is in the report.") for one in earlier])
    assert expected in answer.citations[0].quote


@pytest.mark.parametrize(
    "earlier, question",
    [
        ("How many litres of diesel were burned in 2025?", "Which spare part costs most?"),
        ("gas alarm going off what do i do", "what are the harbour office opening hours"),
        ("why no goats", "how far should i stay from a downed cable"),
    ],
)
def test_a_question_on_another_subject_gets_the_reply_that_it_gets_alone(sample, earlier, question):
    alone, after = sample.ask(question), sample.ask(question, history=[(earlier, sample.ask(earlier).text)])
    assert (after.status, after.text) == (alone.status, alone.text)


def test_a_change_of_subject_drops_the_history(llm, sample_store):
    Index.open(sample_store).ask("How much does a share cost?", history=[("How thick is the tank wall?", "5.4 mm")])
    assert [message["role"] for message in llm.requests[0]["messages"]] == ["system", "user"]


@pytest.mark.parametrize(
    "typed, found",
    [("Sorensen", "Sørensen"), ("sao bras", "São Brás"), ("moorign", "mooring"), ("lighthuse", "lighthouse")],
)
def test_typos_and_missing_accents_find_their_words(index, typed, found):
    assert found in index.search(typed, retriever="bm25")[0].text


def test_a_real_word_is_not_corrected_and_a_near_name_is_not_trusted(index):
    assert index.search("barking", retriever="bm25") == index.search("parting", retriever="bm25") == []
    answer = index.ask("How many trawlers does Norvale own?")
    assert (answer.status, answer.warnings) == ("unsure", ['"Norvale" was read as "Norvane".'])


def test_all_the_documents_that_mention_something_are_listed(tmp_path_factory):
    files = {f"{number:02}.txt": f"Note {number}. The Blue Herons met on day {number}." for number in range(30)}
    index = index_of(tmp_path_factory, files | {"other.txt": "A heron is blue."})
    answer = index.ask("Which documents mention Blue Heron?")
    assert_sound(index, answer)
    assert [cited.passage.document for cited in answer.citations] == list(files)
    assert "1 of the 1 documents" in index.ask("Which files mention Blue Heron?", where={"path": "07.txt"}).text


def test_a_large_store_lists_them_too(index):
    assert "2 of the 5 documents" in index.ask("Which documents mention trawlers?").text


@pytest.mark.parametrize(
    "question, expected",
    [
        ("What was Best Buy's revenue in FY2023?", ["Best Buy", "2023"]),
        ("Can I claim £2500 for a 2.5 hour trip of 1200 miles?", []),
        ("What Is The Notice Period?", []),
        ("does v1.3.2 run on python 3.9 or see clause 7", ["v1.3.2", "python", "3.9", "7"]),
        ("Does it run on Windows 11 with the top 3 cards?", ["Windows", "11"]),
        ("Where was Temüjin born?", ["Temüjin"]),
    ],
)
def test_mentions(question, expected):
    assert [one.text for one in mentions_in(question)] == expected


@pytest.mark.parametrize(
    "named, text, holds",
    [
        ("INV-21", "INV-210 is paid", False),
        ("INV-21", "inv 21 is paid", True),
        ("v1.2.3", "1.2.30 fixed it", False),
        ("2019", "in FY19", True),
        ("2019", "£2,019 or 12019", False),
        ("CEO", "the chief executive officer", True),
        ("Martin", "Marten pays", False),
        ("Daniela", "Daniel earns", False),
        ("Anna Smith", "Anna Berger and Tom Smith", False),
        ("April", "minutes-2024-04-01", True),
        ("Plan C", "Plan B costs", False),
        ("Austria", "in Australia", False),
        ("Germany", "a German firm", True),
        ("January", "from 1 November to 31 March", True),
        ("June", "from 1 November to 31 March", False),
    ],
)
def test_how_a_mention_may_be_written(named, text, holds):
    (mention,) = mentions_in(f"about {named}")
    assert mention.is_in(text) is holds


def test_a_plain_question_has_no_sides():
    assert sides_of("Is the fee paid by card or in cash?") == []


@pytest.mark.parametrize("subject, count", [("GDPR", 2), ("C++", 1), ("aws", 1), ("C++ or GDPR", 3)])
def test_a_mention_is_found_as_it_is_written(tmp_path_factory, subject, count):
    files = {
        "zh.txt": "数据处理遵守GDPR的规定。",
        "en.txt": "See (c) of the GDPR.",
        "dev.txt": "In C++, set aws_region.",
    }
    assert len(index_of(tmp_path_factory, files).ask(f"Which documents mention {subject}?").citations) == count
