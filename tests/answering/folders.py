"""Small stores that several tests share, and what must hold of every answer."""

import re
from itertools import combinations

from tests.project import Project


def index_of(tmp_path_factory, files, **settings):
    project = Project(tmp_path_factory.mktemp("answering"))
    for name, content in files.items():
        project.put(name, content)
    assert project.index(**settings).failures == []
    return project.open()


def plain(text):
    """Without markers, letter case, runs of white space or thousands separators."""
    return re.sub(r"(?<=\d),(?=\d{3})", "", " ".join(re.sub(r" ?\[\d+\]", "", text).casefold().split()))


def assert_sound(index, answer):
    assert answer.refused == (answer.status == "refused")
    assert bool(answer.reason) == (answer.status != "answered")
    assert bool(answer.citations) != answer.refused
    assert answer.text.startswith("Not sure.") == (answer.status == "unsure")
    for passage in answer.passages:
        assert index.text(passage.document)[passage.start : passage.end] == passage.text
    for one, other in combinations(answer.passages, 2):
        assert one.document != other.document or one.end <= other.start or other.end <= one.start
    for cited in answer.citations:
        assert f"[{cited.marker}]" in answer.text
        assert cited.passage == answer.passages[cited.marker - 1]
        assert cited.quote and cited.passage.text[cited.start - cited.passage.start :].startswith(cited.quote)
