"""Batches and their results, as Arrow files in the store. Workers write here without the lock.

A batch is named by its content, so doing it twice writes the same result twice, and a retry finds what a failed run
left. Both files hold documents' text, so neither outlives its commit.
"""

import hashlib
import json
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from rag_assets.workers.cluster.installation import installation_id
from rag_assets.writing.own_files import own_files
from rag_runtime.errors import RagError
from rag_runtime.store.reader import Store

BATCHES = "cache/batches"


def with_recipe(rows: pa.Table, **recipe: Any) -> pa.Table:
    """The recipe is all that the result depends on, besides the rows."""
    recipe["installation"] = installation_id()
    return rows.replace_schema_metadata({"recipe": json.dumps(recipe, sort_keys=True)})


def recipe_of(batch: pa.Table) -> Any:
    return json.loads(batch.schema.metadata[b"recipe"])


def stage_batch(store: Store, batch: pa.Table) -> tuple[str, bool]:
    """Returns the batch's name, and whether its result is already there."""
    data = _serialised(batch)
    name = hashlib.sha256(data).hexdigest()[:32]
    is_done = store.files.exists(_result(name))
    if not is_done:
        store.files.write(_input(name), data)
    return name, is_done


def work_on(store: Store, name: str, work: Callable[[Store, pa.Table], pa.Table]) -> int:
    """Returns the rows worked on: none for a batch that is done, or committed and gone."""
    batch = None if store.files.exists(_result(name)) else _read(store, _input(name))
    if batch is None:
        return 0
    store.files.write(_result(name), _serialised(work(store, batch)))
    if not store.files.exists(_input(name)):  # another worker's result was committed meanwhile
        store.files.remove([_result(name)])
    return len(batch)


def read_result(store: Store, name: str) -> pa.Table | None:
    return _read(store, _result(name))


def erase(store: Store, name: str) -> None:
    store.files.remove([_input(name)])  # first, so that a worker which is late sees that it is
    store.files.remove([_result(name)])


def erase_leftovers(store: Store) -> None:
    """Erases the batches of a failed run whose documents changed before its retry."""
    store.files.remove(own_files(store, BATCHES))


def _input(name: str) -> str:
    return f"{BATCHES}/{name}.input.arrow"


def _result(name: str) -> str:
    return f"{BATCHES}/{name}.result.arrow"


def _serialised(rows: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, rows.schema) as writer:
        writer.write_table(rows)
    return bytes(sink.getvalue())


def _read(store: Store, file: str) -> pa.Table | None:
    data = store.files.read(file)
    try:
        return None if data is None else pa.ipc.open_file(data).read_all()
    except (pa.ArrowException, OSError):
        store.files.remove([file])
        raise RagError(f"{file} in the store {store} was damaged, and has been removed. Run again.") from None
