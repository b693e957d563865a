import pytest

from tests.answering.folders import index_of

QUESTION = "How many days of leave do staff get?"


def policy(days, note="", more=""):
    return f"# Leave policy\n\n{note}\n\n## Allowance\n\nStaff get {days} days of leave a year.\n\n## Booking\n\nBook it with your manager.{more}"


@pytest.mark.parametrize(
    "old, new, old_note, new_note",
    [
        ("leave-v9.md", "leave-v10.md", "", ""),
        ("leave-2022.md", "leave-2024.md", "", ""),
        ("archive/leave.md", "leave.md", "", ""),
        ("leave-draft.md", "leave.md", "", ""),
        ("a.md", "b.md", "Effective 1 May 2021.", "Effective 2 June 2023. It replaces the 2021 edition."),
        ("leave-v3.md", "leave-v2.md", "Effective 1 January 2099.", "Effective 1 January 2020."),
    ],
)
def test_the_version_in_force_comes_first_and_the_conflict_is_shown(tmp_path_factory, old, new, old_note, new_note):
    index = index_of(tmp_path_factory, {old: policy(22, old_note), new: policy(27, new_note)})
    assert index.search(QUESTION)[0].document == new
    answer = index.ask(QUESTION)
    assert [cited.passage.document for cited in answer.citations] == [new, old]
    assert answer.text.index("27 days") < answer.text.index(f"{old}, differs") < answer.text.index("22 days")
    assert index.search("How many days of leave do old staff get?")[0].document == new
    assert "differs" not in index.ask("Who do I book leave with?").text


def test_an_old_version_answers_when_it_is_named_and_is_doubted_when_it_stands_alone(tmp_path_factory):
    extra = "\n\n## Sabbaticals\n\nA sabbatical lasts six months."
    index = index_of(tmp_path_factory, {"leave-2022.md": policy(22, more=extra), "leave-2024.md": policy(27)})
    assert "22 days" in index.ask("How many days of leave did staff get in 2022?").citations[0].quote
    answer = index.ask("How long does a sabbatical last?")
    assert answer.status == "unsure" and "leave-2024.md" in answer.reason


@pytest.mark.parametrize("one, other", [("acme/leave-v1.md", "bolt/leave-v2.md"), ("acme.md", "bolt.md")])
def test_documents_from_one_template_are_not_versions(tmp_path_factory, one, other):
    index = index_of(
        tmp_path_factory, {one: policy(22, "Effective 1 May 2021."), other: policy(27, "Effective 1 May 2023.")}
    )
    answer = index.ask("How many days of leave do Acme staff get?")
    assert "22 days" in answer.citations[0].quote and "differs" not in answer.text
