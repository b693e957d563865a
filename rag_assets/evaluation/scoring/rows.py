"""Stores each question's result under the id of everything that it depends on."""

import json
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from rag_assets.writing.writer import Writer
from rag_runtime.store.reader import one_of, reading

RESULT_TABLES = ("retrieval_scores", "answers", "answer_scores")
OpenWriter = Callable[[], AbstractContextManager[Writer]]
SAVE_EVERY_SECONDS = 5
ROWS = pa.schema(
    [
        ("id", pa.int64()),
        ("snapshot", pa.string()),
        ("chunker", pa.string()),
        ("retriever", pa.string()),
        ("question_id", pa.string()),
        ("scores", pa.map_(pa.string(), pa.float64())),
        ("error", pa.string()),
        ("detail", pa.string()),
    ]
)


@dataclass(frozen=True)
class Result:
    id: int
    question_id: str
    scores: dict[str, float] = field(default_factory=dict)
    error: str | None = None
    detail: dict[str, Any] = field(default_factory=dict)


class Rows:
    """Holds the store's lock only while it reads or writes, so that a long evaluation never delays reindexing."""

    def __init__(self, open_writer: OpenWriter, stage: str) -> None:
        self._open_writer = open_writer
        self._stage = stage

    def read(self, ids: Sequence[int]) -> dict[int, Result]:
        with self._open_writer() as writer:
            known = writer.state.tables.get(self._stage)
            if known is None or not writer.has_table(known.name):
                return {}
            with reading(known.name):
                table = writer.store.database.open_table(known.name)
                rows = table.search().where(one_of("id", ids)).to_arrow().to_pylist()
        return {
            row["id"]: Result(
                row["id"], row["question_id"], dict(row["scores"]), row["error"], json.loads(row["detail"])
            )
            for row in rows
        }

    def save(self, results: Iterable[Result], *, snapshot: str, chunker: str, retriever: str) -> dict[int, Result]:
        """Stores results as they come, so that an interrupted run keeps them."""
        saved: dict[int, Result] = {}
        batch: list[dict[str, Any]] = []
        last = time.monotonic()
        try:
            for result in results:
                saved[result.id] = result
                columns = {"snapshot": snapshot, "chunker": chunker, "retriever": retriever}
                batch.append(vars(result) | columns | {"detail": json.dumps(result.detail)})
                if time.monotonic() - last > SAVE_EVERY_SECONDS:
                    self._write(batch)
                    batch, last = [], time.monotonic()
        finally:
            self._write(batch)
        return saved

    def _write(self, batch: list[dict[str, Any]]) -> None:
        if batch:
            with self._open_writer() as writer:
                table = writer.edit(self._stage, ROWS)
                table.delete(sorted({row["id"] for row in batch}.intersection(table.ids().tolist())))
                table.append(batch)
                table.finish("")
