"""A store that format 2 wrote must open in every later version. It has the tiny models of format 1's."""

import shutil

from rag_runtime.server.identity.tokens import Tokens
from tests.project import BREAD, ROOT


def test_its_sources_rules_and_tokens_hold(project):
    shutil.unpack_archive(ROOT / "tests/fixtures/store-format-2.zip", project.path)
    index, dana = project.open(), Tokens(project.store).caller("rag_fixture")

    def readable(index):
        return [one.document for one in index.documents()]

    assert (index.manifest.format, list(index.manifest.contents.sources)) == (2, ["kitchen", "wiki"])
    assert readable(index) == ["kitchen/bread.txt", "kitchen/link.txt", "kitchen/unlisted.txt", "wiki/owls.txt"]
    assert readable(index.for_reader([])) == ["wiki/owls.txt"]
    assert readable(dana.part_of(index)) == ["kitchen/bread.txt", "kitchen/link.txt", "wiki/owls.txt"]
    assert dana.part_of(index).search("sourdough", retriever="bm25")[0].text == BREAD
    assert len(index.for_reader([]).search("sourdough")) == 1
