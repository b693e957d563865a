"""Packs files and texts into batches, and works on them. A batch carries its files, so workers need no folder."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import lru_cache
from typing import Any

import pyarrow as pa
from pebble import ProcessPool

from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.formats import FORMATS
from rag_assets.parsing.jobs import Failed, Job, NotRead, Parsed, parse_all, parser_processes, read_file
from rag_assets.parsing.scratch import erase_abandoned_scratch, scratch_folder
from rag_assets.parsing.tools import require_pdf_parser
from rag_assets.settings import RunSettings
from rag_assets.workers.cluster.staging import recipe_of, with_recipe
from rag_assets.workers.local import Encoder, encoder
from rag_runtime.document import Block, Box, PageSpan, ParsedDocument
from rag_runtime.errors import RagError
from rag_runtime.inference.session import core_count
from rag_runtime.store.manifest import ModelCard
from rag_runtime.store.reader import Store

BATCH_BYTES = 16 * 1024**2
BATCH_FILES = 16
BATCH_TEXT_FILES = 256

_FILES = pa.schema([("id", pa.int64()), ("format", pa.string()), ("sha256", pa.string()), ("data", pa.large_binary())])
_OUTCOMES = pa.schema([("id", pa.int64()), ("outcome", pa.large_string())])
_SPANS: dict[str, Any] = {"blocks": Block, "pages": PageSpan, "boxes": Box}


def parse_through(
    results: Callable[[Iterable[pa.Table]], Iterable[pa.Table]],
    jobs: Sequence[Job],
    options: ParseOptions,
    timeout: float,
) -> Iterator[Parsed]:
    """Yields whole batches as they finish. Those that a failed run leaves over are cut the same way by its retry."""
    unread: Parsed = []
    chosen = {name: value for name, value in vars(options).items() if name != "cache"}

    def batches() -> Iterator[pa.Table]:
        for group in _groups(jobs):
            rows = []
            for job in group:
                if isinstance(data := read_file(job), NotRead):
                    unread.append((job, data))
                else:
                    rows.append({"id": job.id, "format": job.format.name, "sha256": job.sha256, "data": data})
            if rows:
                yield with_recipe(pa.Table.from_pylist(rows, _FILES), options=chosen, timeout=timeout)

    by_id = {job.id: job for job in jobs}
    for result in results(batches()):
        yield [(by_id[row["id"]], _from_json(row["outcome"])) for row in result.to_pylist()]
    yield unread


def _groups(jobs: Sequence[Job]) -> Iterator[list[Job]]:
    group, fullness = [], 0.0
    for job in jobs:
        group.append(job)
        fullness += max(job.size / BATCH_BYTES, 1 / (BATCH_FILES if job.format.isolated else BATCH_TEXT_FILES))
        if fullness >= 1:
            yield group
            group, fullness = [], 0.0
    yield group


class BatchParser:
    """Parses on a worker. Its processes last from batch to batch, since importing the parsers takes seconds."""

    def __init__(self) -> None:
        self._pool: ProcessPool | None = None

    def __call__(self, store: Store, batch: pa.Table) -> pa.Table:
        recipe, formats = recipe_of(batch), {kind.name: kind for kind in FORMATS.values()}
        options = ParseOptions(**recipe["options"], cache=store.files)
        options = replace(options, encodings=tuple(options.encodings))
        require_pdf_parser(options.pdf_parser)
        if self._pool is None or not self._pool.active:
            self._pool = parser_processes(core_count())
        erase_abandoned_scratch()
        with scratch_folder() as folder:
            jobs = []
            for row in batch.to_pylist():
                path = folder / str(row["id"])
                jobs.append(Job(row["id"], path, row["sha256"], path.write_bytes(row["data"]), formats[row["format"]]))
            rows: list[dict[str, Any]] = []
            for job, outcome in parse_all(jobs, options, recipe["timeout"], self._pool):
                if isinstance(outcome, NotRead):  # the fault is this machine's, and must not be put down to the file
                    raise RagError("A file's copy was damaged on its way. Check the worker's temporary folder.")
                rows.append({"id": job.id, "outcome": _to_json(outcome)})
        return pa.Table.from_pylist(sorted(rows, key=lambda row: row["id"]), _OUTCOMES)

    def stop(self) -> None:
        if self._pool:
            self._pool.stop()
            self._pool.join()


def _to_json(outcome: ParsedDocument | Failed) -> str:
    values = asdict(outcome) if isinstance(outcome, Failed) else vars(outcome)
    return json.dumps(values, default=lambda numpy_number: numpy_number.item())


def _from_json(text: str) -> ParsedDocument | Failed:
    values = json.loads(text)
    if "reason" in values:
        return Failed(**values)
    return ParsedDocument(**values | {name: [kind(*span) for span in values[name]] for name, kind in _SPANS.items()})


def text_batch(kind: str, card: ModelCard, texts: list[str]) -> pa.Table:
    return with_recipe(pa.table({"text": texts}), stage=kind, card=card.model_dump_json())


def encode_batch(store: Store, batch: pa.Table) -> pa.Table:
    """Runs a batch's model over its texts, on a worker."""
    recipe = recipe_of(batch)
    return _loaded(recipe["stage"], recipe["card"], str(store))(batch["text"].to_pylist())


@lru_cache(maxsize=2)  # a dense model and a SPLADE one
def _loaded(stage: str, card: str, store: str) -> Encoder:
    return encoder(stage, ModelCard.model_validate_json(card), Store(store), RunSettings.load().device)
