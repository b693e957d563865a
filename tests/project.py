"""A documents folder with its store, and ways to index it."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

from rag_assets.evaluation.erasing import erase_for_prune
from rag_assets.evaluation.gate import regression
from rag_assets.evaluation.report.files import erase_reports
from rag_assets.releases.plan import Request, plan
from rag_assets.releases.prune import prune
from rag_assets.releases.publish import update_release
from rag_assets.releases.rollback import roll_back, rollback_target
from rag_assets.releases.summary import summarise
from rag_assets.stages.documents import update_documents
from rag_assets.stages.models import update_models
from rag_assets.stages.order import STAGES
from rag_assets.workers.contract import workers_for
from rag_assets.writing.writer import writing
from rag_runtime import Index, strategies
from rag_runtime.store.reader import Store

ROOT = Path(__file__).parent.parent
SAMPLE = ROOT / "data/raw"
RAG = Path(sys.executable).with_name("rag")
RETRIEVERS = [name for name in strategies.RETRIEVERS if "splade" not in name]  # those that a default store has
OWLS = "Barn owls hunt voles at night. They find them by sound alone."
BREAD = "Sourdough bread rises because wild yeast ferments the flour. Bake it at 230 degrees."
TIDES = "Spring tides come twice a month, when the sun and the moon are in line."

_WORDS = ["harbour", "ferry", "cable", "meter", "winter", "diesel", "panel", "member", "tariff", "storm", "engine", "bridge", "orchard", "ledger", "signal", "valve", "carries", "repairs", "follows", "measures", "supplies", "delays", "raises", "protects", "northern", "spare", "annual", "quiet", "heavy", "local"]  # fmt: skip


def prose(seed, sentences):
    """Paragraphs of distinct sentences of many lengths."""
    chance = random.Random(seed)
    parts = []
    for _ in range(sentences):
        words = " ".join(chance.choices(_WORDS, k=chance.randint(4, 30)))
        parts.append(words.capitalize() + chance.choice([". ", ". ", ". ", ". ", ".\n\n"]))
    return "".join(parts).strip()


def run_rag(*arguments, cwd=None, env=None, check=True, stdin=""):
    result = subprocess.run(
        [RAG, *map(str, arguments)], cwd=cwd, env=os.environ | (env or {}), capture_output=True, text=True, input=stdin
    )
    assert not check or result.returncode == 0, result.stderr
    return result


class Project:
    def __init__(self, root, store="store"):
        self.root = Path(root)
        self.docs = self.root / "docs"
        self.docs.mkdir(parents=True, exist_ok=True)
        self.path = store if "://" in store else self.root / store

    @property
    def store(self):
        return Store(self.path)

    def write(self, **texts):
        for stem, text in texts.items():
            self.put(f"{stem}.txt", text)

    def put(self, name, content):
        path = self.docs / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def request(self, rebuild=False, replace=False, unattended=False, force=False, **settings):
        return Request(str(self.path), {"docs": str(self.docs), **settings}, rebuild, replace, unattended, force)

    def index(self, **options):
        """The stages as the assets call them, without the seconds that Dagster's bookkeeping would add."""
        build = plan(self.request(**options))
        settings, request = build.settings, build.request
        with writing(build.store, build.run.lock_timeout) as writer, workers_for(build.store, build.run) as workers:
            parsed = update_documents(
                writer, settings, workers, rebuild=request.rebuild, replace=request.replace
            ).parsed
            update_models(writer, settings, rebuild=request.rebuild, has_llm=bool(build.run.llm))
            embedded = sum(
                stage.update(writer, settings, workers, one, request.rebuild).embedded
                for one in settings.served_chunkers
                for stage in STAGES.values()
            )
            update_release(build, writer, regression)
            return summarise(build.store, build.served, parsed, embedded, build.overrides)

    def roll_back(self, release=None):
        with writing(self.store, 0) as writer:
            roll_back(writer, rollback_target(self.store, release))

    def prune(self):
        with writing(self.store, 0) as writer:
            prune(writer, erase_reports, erase_for_prune)

    def rag(self, *arguments, **options):
        return run_rag(*arguments, "--store", self.path, **options)

    def json(self, *arguments, **options):
        return json.loads(self.rag(*arguments, "--json", **options).stdout)

    def open(self, **options):
        return Index.open(self.path, **options)

    def documents(self):
        return [document.document for document in self.open().documents()]

    def chunks(self, chunker="structured"):
        ref = self.store.served().contents.chunkers[chunker].chunks
        rows = self.store.read(ref, ["document", "start", "end", "context", "text"]).to_pylist()
        return sorted(tuple(row.values()) for row in rows)

    def table(self, role):
        return self.store.database.open_table(self.store.served().contents.tables()[role].name)

    def stored_files(self):
        files = (path for path in self.path.rglob("*") if path.is_file() and path.suffix != ".lock")
        return {path: path.stat().st_mtime_ns for path in files}
