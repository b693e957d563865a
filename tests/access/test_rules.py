"""`.ragaccess`: what it means, what it refuses, and what a change or a rollback does."""

import os

import pytest

from rag_assets.releases.changes import pending
from rag_assets.releases.plan import plan
from rag_assets.sources import scan
from rag_assets.sources.access_rules import read_rules
from rag_runtime import RagError
from rag_runtime.store.access import may_read, requirements
from rag_runtime.store.manifest import Access
from tests.evaluation.sets import measured, write_questions
from tests.project import BREAD, OWLS, TIDES

RULES = """
# Everyone reads the guides.
guides/            *
hr/                hr, dana@example.org   # not: interns
hr/open-*.md       *
"Board papers/"    board "Finance Team"
/top\\ note.txt     dana@example.org
guides/drafts/*    editors
"""


def readable(project, *names):
    return [one.document for one in project.open().for_reader(names).documents()]


@pytest.mark.parametrize(
    "path, readers",
    [
        ("guides/a/b.md", "anyone"),
        ("guides/drafts/deep/er.md", {"editors"}),
        ("hr/pay.xlsx", {"hr", "dana@example.org"}),
        ("old/hr/pay.xlsx", {"hr", "dana@example.org"}),
        ("hr/open-jobs.md", "anyone"),
        ("Board papers/may.pdf", {"board", "Finance Team"}),
        ("top note.txt", {"dana@example.org"}),
        ("under/top note.txt", set()),
    ],
)
def test_the_last_match_decides_and_what_none_matches_is_closed(path, readers):
    needed = requirements(Access(rules={"": read_rules(RULES, "f", [])}), path)
    names = {"hr", "dana@example.org", "board", "Finance Team", "editors", "interns", "not:", "*", "Finance"}
    assert {name for name in names if may_read([name], needed)} == (names if readers == "anyone" else readers)


@pytest.mark.parametrize(
    "line",
    [
        "hr/",
        "!hr/ hr",
        '"hr/ hr',
        "Board papers/ board",
        "pay list.txt hr",
        "hr\\pay.txt hr",
        "./hr hr",
        "hr/ hr;*",
        "hr/ # hr",
        "wiki/payroll/ hr",
        "Payroll/ hr",
        "payroll: hr",
        "“payroll/” hr",
        '"plan [v2].md" hr',
        "pay * hr",
    ],
)
def test_a_line_that_may_be_misread_is_named(line):
    with pytest.raises(RagError, match="f, line 2: "):
        read_rules(f"* *\r\n{line}\r\n", "f", ["pay list.txt", "payroll/a.md", "plan [v2].md"], "wiki")


def test_new_rules_take_effect_with_no_work_and_bad_ones_open_nothing(project):
    project.write(owls=OWLS, bread=BREAD)
    project.index()
    reader = project.open().for_reader(["dana"])
    project.put(".ragaccess", "owls.txt dana\n".encode("utf-16"))
    assert pending(plan(project.request()))
    summary = project.index()
    assert (summary.published, summary.parsed, summary.embedded, project.store.published().format) == (True, 0, 0, 2)
    assert [one.document for one in reader.documents()] == ["owls.txt"]
    assert (readable(project), len(reader.for_reader(["eve"]).documents()), len(project.documents())) == ([], 0, 2)

    path = project.put(".ragaccess", "* *\nbread.txt\n")
    assert ".ragaccess, line 2: no name" in project.rag("index", check=False).stderr
    path.unlink()
    path.symlink_to("gone")
    with pytest.raises(RagError, match="cannot be read"):
        project.index()
    path.unlink()
    project.put(".ragaccess.txt", "* hr")
    with pytest.raises(RagError, match="would not be obeyed"):
        project.index()
    assert (project.open().release, readable(project)) == (summary.release, [])


def test_a_subfolder_with_rules_of_its_own_is_left_out(project):
    project.write(owls=OWLS)
    project.put("inner/.ragaccess", "* hr")
    project.put("inner/deep/bread.txt", BREAD)
    assert ([note.document for note in project.index().failures], project.documents()) == (["inner/"], ["owls.txt"])


def test_the_kept_version_of_an_unreadable_file_is_not_opened_by_newer_rules(project, monkeypatch):
    project.write(owls=OWLS, pay="The bonus is 9000.")
    project.put(".ragaccess", "* *\npay.txt hr\n")
    project.index()
    project.write(pay="The bonus is withheld.")
    project.put(".ragaccess", "* *\n")
    with monkeypatch.context() as patch:
        hash_file = scan.hash_file
        patch.setattr(scan, "hash_file", lambda path: hash_file(path.parent if path.name == "pay.txt" else path))
        for _ in range(2):
            project.index()
            assert (project.open().text("pay.txt"), readable(project)) == ("The bonus is 9000.", ["owls.txt"])
    project.index()
    assert readable(project) == ["owls.txt", "pay.txt"]


def test_a_restricted_readers_mark_is_scored_on_what_they_may_read(project):
    project.write(owls=OWLS, bread=BREAD)
    project.put(".ragaccess", "owls.txt *\n")
    project.index()
    project.rag("chat", "--as", "eli", stdin="Why does sourdough bread rise?\n/missing\n")
    write_questions(project, [{"question": "Why does sourdough bread rise?", "evidence": {"quote": "wild yeast"}}])
    assert list(measured(project).headline.scores("answer_utility").values()) == [1, 1]


def test_a_link_is_as_closed_as_the_file_that_it_leads_to(project):
    project.put("open/tides.txt", TIDES)
    os.symlink(project.put("hr/owls.txt", OWLS), project.docs / "open/link.txt")  # noqa: PTH211
    project.put(".ragaccess", "open/ *\nhr/ hr\n")
    project.index()
    assert (readable(project), len(readable(project, "hr"))) == (["open/tides.txt"], 3)


def test_a_rollback_keeps_the_newest_rules_and_opens_no_earlier_text(project):
    project.write(closed=OWLS, opened=BREAD, redacted="The code is 4471.", moved=TIDES, stays="Moles dig.")
    project.put(".ragaccess", "* *\nopened.txt hr\nredacted.txt hr\n")
    project.index()
    (project.docs / "moved.txt").rename(project.docs / "secret.txt")
    project.write(redacted="The code is withheld.")
    project.put(".ragaccess", "* *\nclosed.txt hr\nsecret.txt hr\n")
    newest = project.index().release
    project.roll_back()
    assert project.open().text("redacted.txt") == "The code is 4471."
    assert (readable(project), len(readable(project, "hr"))) == (["opened.txt", "stays.txt"], 5)
    assert not project.index(unattended=True).published
    project.roll_back(newest)
    assert readable(project) == ["opened.txt", "redacted.txt", "stays.txt"]

    project.roll_back()
    project.prune()
    assert readable(project) == ["opened.txt", "stays.txt"]
    project.put(".ragaccess", "* hr\n")
    assert (project.index(unattended=True).published, readable(project)) == (True, [])


def test_a_rollback_to_before_there_were_rules_keeps_them(project):
    project.write(owls=OWLS, bread=BREAD)
    project.index()
    project.put(".ragaccess", "owls.txt *\n")
    project.index()
    assert project.json("rollback")["release"] == project.open().release
    assert readable(project) == ["owls.txt"]
