"""After any history of changes, a store equals one built from nothing, and has done no needless work."""

import os
import shutil
import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from tests.project import Project, prose

NAMES = st.sampled_from(["a.txt", "b.txt", "c.md", "sub/a.txt", 'sub/it\'s "é".md'])
SEEDS = st.integers(0, 5)
PICK = st.integers(0, 9)
CHANGES = [{"chunk_size": 200}, {"chunk_size": 512}, {"chunk_overlap": 20}, {"chunkers": ["fixed", "structured"]}]


class Folder(RuleBasedStateMachine):
    @initialize()
    def start(self):
        self.project = Project(tempfile.mkdtemp(dir=Path.cwd()))
        self.project.write(anchor=prose(99, 3))
        self.options = {"reranker": "none"}
        self.history = {}  # by release: its options, files, chunks and rankings
        self.built = (set(), {})  # the contents last parsed, and the texts last embedded for each chunker
        self.served = None
        self.update(**self.options)

    def teardown(self):
        if hasattr(self, "project"):
            shutil.rmtree(self.project.root)

    def files(self):
        return sorted(path for path in self.project.docs.rglob("*.*") if path.stem != "anchor")

    def pick(self, number):
        return self.files()[number % len(self.files())]

    @rule(name=NAMES, seed=SEEDS)
    def add(self, name, seed):
        self.project.put(name, f"# Notes\n\n{prose(seed, 8)}" if seed % 2 else prose(seed, 8))
        self.update()

    @precondition(lambda self: self.files())
    @rule(number=PICK, seed=SEEDS)
    def edit(self, number, seed):
        path = self.pick(number)
        path.write_text(path.read_text().replace(". ", f". {prose(seed + 50, 1)} ", 1))
        self.update()

    @precondition(lambda self: self.files())
    @rule(number=PICK, name=NAMES, keep=st.booleans())
    def rename_or_copy(self, number, name, keep):
        source = self.pick(number)
        if self.project.put(name, source.read_bytes()) != source and not keep:
            source.unlink()
        self.update()

    @precondition(lambda self: self.files())
    @rule(number=PICK)
    def delete(self, number):
        self.pick(number).unlink()
        self.update()

    @rule(change=st.sampled_from(CHANGES))
    def change_a_setting(self, change):
        self.update(**change)

    @precondition(lambda self: len(self.history) > 1)
    @rule(number=PICK)
    def roll_back(self, number):
        store = self.project.store
        kept = store.published().history
        self.served = kept[number % len(kept)]
        self.project.roll_back(self.served)
        self.options, _, *expected = self.history[self.served]
        assert list(self.observe(self.project)) == expected

    def update(self, **change):
        self.options = self.options | change
        summary = self.project.index(**change)
        fresh = Project(self.project.root, "fresh")
        fresh.index(**self.options)
        chunks, rankings = self.observe(fresh)
        shutil.rmtree(fresh.path)
        assert self.observe(self.project) == (chunks, rankings)

        contents = {(path.suffix, path.read_bytes()) for path in self.project.docs.rglob("*.*")}
        _, served_contents, served_chunks, _ = self.history.get(self.served, (None, set(), {}, None))
        assert summary.parsed == len(contents - self.built[0] - served_contents)
        known = {name: texts(self.built[1].get(name, [])) | texts(served_chunks.get(name, [])) for name in chunks}
        assert summary.embedded == sum(len(texts(rows) - known[name]) for name, rows in chunks.items())
        self.built = (contents, self.built[1] | chunks)
        self.served = summary.release
        self.history[summary.release] = (self.options, contents, chunks, rankings)

    def observe(self, project):
        index = project.open()
        chunks = {name: project.chunks(name) for name in self.options.get("chunkers", ["structured"])}
        rankings = [
            [
                (p.document, p.start, p.end, p.score)
                for p in index.search("storm cable", 9, chunker=name, retriever=kind)
            ]
            for name in chunks
            for kind in ("dense", "bm25", "hybrid_rrf", "hybrid_weighted")
        ]
        return chunks, rankings


def texts(chunks):
    return {chunk[3:] for chunk in chunks}


TestFolder = Folder.TestCase
TestFolder.settings = settings(max_examples=int(os.environ.get("TEST_HISTORIES", 3)), stateful_step_count=10)
