"""Several sources in one store."""

import shutil
from dataclasses import replace

import pytest

from rag_assets.releases.changes import pending
from rag_assets.releases.plan import Request, plan
from rag_assets.sources.naming import chosen_locations
from rag_runtime import RagError
from tests.project import BREAD, OWLS, TIDES


@pytest.fixture
def wiki(project):
    project.write(owls=OWLS, moles="Moles dig.", newts="Newts swim.")
    (folder := project.root / "wiki").mkdir()
    (folder / "bread.txt").write_text(BREAD)
    return folder


def test_a_second_source_is_added_remembered_followed_and_removed_only_on_request(project, wiki):
    project.index()
    assert "list both" in project.rag("index", wiki, check=False).stderr
    added = project.json("index", "docs", "wiki")
    assert (added["parsed"], added["embedded"]) == (1, 1)
    assert project.documents() == ["docs/moles.txt", "docs/newts.txt", "docs/owls.txt", "wiki/bread.txt"]
    assert project.json("status")["sources"] == {"docs": str(project.docs), "wiki": str(wiki)}

    unattended = Request(str(project.path), unattended=True)
    assert pending(plan(unattended)) is None
    (wiki / "tides.txt").write_text(TIDES)
    assert pending(plan(unattended))
    assert project.index().documents["added"] == 1  # though it names only the first

    assert "no source named doc." in project.rag("index", "--remove", "doc", check=False).stderr
    project.rag("index", "--remove", "docs")
    assert project.documents() == ["wiki/bread.txt", "wiki/tides.txt"]
    with pytest.raises(RagError, match="at least one source"):
        plan(replace(unattended, remove=["wiki"]))


@pytest.mark.parametrize("is_left_empty", [False, True])
def test_a_source_that_is_away_keeps_its_documents_and_its_rules_and_holds_up_nothing(project, wiki, is_left_empty):
    (wiki / ".ragaccess").write_text("* bakers")
    sources = [str(project.docs), f"w={wiki}"]
    project.index(sources=sources)
    shutil.move(wiki, project.root / "away")
    if is_left_empty:
        wiki.mkdir()
    project.write(tides=TIDES)
    for _ in range(2):  # the second time without the writer's notes
        summary = project.index(sources=sources)
        assert [(note.document, "stays in service" in note.reason) for note in summary.warnings] == [
            ("w/bread.txt", True)
        ]
        assert {"docs/tides.txt", "w/bread.txt"} <= set(project.documents())
        public = project.open().for_reader([])
        assert (len(public.documents()), public.failures()) == (4, [])
        shutil.rmtree(project.path / "work")
    shutil.rmtree(wiki, ignore_errors=True)
    shutil.move(project.root / "away", wiki)
    summary = project.index()
    assert (summary.warnings, summary.failures, summary.embedded) == ([], [], 0)


def test_no_source_is_lost_to_a_stray_file_an_empty_list_or_a_rollback(project, wiki):
    for number in range(9):
        (wiki / f"{number}.txt").write_text(f"Note {number}.")
    project.index()
    project.index(sources=[str(project.docs), str(wiki)])
    project.roll_back()
    assert project.index(sources=[]).published and len(project.documents()) == 13
    shutil.rmtree(project.docs)
    project.write(readme="Mount the share here.")
    with pytest.raises(RagError, match="would remove 3 of 3 documents, 3 of them in docs/"):
        project.index()


def test_a_new_source_must_be_there(project, wiki):
    project.index()
    with pytest.raises(RagError, match="does not exist"):
        project.index(sources=["typo=wikki"])


@pytest.mark.parametrize(
    "known, asked, expected",
    [
        ({}, [("", "/x/a")], {"": "/x/a"}),
        ({}, [("", "/x/a"), ("", "s3://b/team wiki")], {"a": "/x/a", "team wiki": "s3://b/team wiki"}),
        ({"": "/x/a"}, [("b", "/y")], {"a": "/x/a", "b": "/y"}),
        ({"": "/x/a"}, [("hr", "/x/a")], {"hr": "/x/a"}),
        ({"a": "/a", "b": "/b"}, [("a", "/new")], {"a": "/new", "b": "/b"}),
        ({"a": "/a", "b": "/b"}, [("", "/b")], {"a": "/a", "b": "/b"}),
        ({"a": "/a", "b": "/b"}, [("", "/c")], "To add that, name it"),
        ({}, [("", "/x/a"), ("", "/y/a")], "would be called a"),
        ({"a": "/a", "b": "/b"}, [("a", "/b")], "already the source b"),
        ({}, [("", "/x"), ("", "/x/hr")], "overlap"),
    ],
)
def test_what_a_command_makes_of_the_sources(known, asked, expected):
    if isinstance(expected, dict):
        assert chosen_locations(asked, known, (), replace=False) == expected
    else:
        with pytest.raises(RagError, match=expected):
            chosen_locations(asked, known, (), replace=False)
