"""Opens a store's records and tables."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from rag_runtime.errors import RagError, StoreReadError
from rag_runtime.store.id_ranges import Ids
from rag_runtime.store.local_files import LocalFiles
from rag_runtime.store.location import open_files
from rag_runtime.store.manifest import FORMAT, ModelCard, Pointer, Release, TableRef
from rag_runtime.store.model_cache import cached_read
from rag_runtime.store.s3_failures import lance_failure
from rag_runtime.store.s3_files import S3Files

POINTER = "current.json"
POINTER_COPY = "work/current.json"  # for the writer, to restore a lost pointer
RELEASES = "releases"
TABLES = "tables"
MODELS = "models"
REPORTS = "reports"
STAMP = "stamp"  # a field that makes each write of a record on S3 unlike any other
REPAIR = "Run `rag index --rebuild` to repair the store."
RESTORE = "Run `rag index`, which restores it."

Model = TypeVar("Model", bound=BaseModel)


class Store:
    def __init__(self, location: str | os.PathLike[str], *, for_queries: bool = False) -> None:
        self.files = open_files(location)
        self._for_queries = for_queries

    def __str__(self) -> str:
        return str(self.files)

    @property
    def folder(self) -> Path | None:
        """None for a store on S3."""
        return self.files.root if isinstance(self.files, LocalFiles) else None

    @cached_property
    def database(self) -> Any:
        return self.files.connect(TABLES, for_queries=self._for_queries)

    def drop_caches(self) -> None:
        """LanceDB's, which go with its connection once the tables opened through it are no longer in use."""
        vars(self).pop("database", None)

    def record(self, name: str, model: type[Model]) -> Model | None:
        data = self.files.read(name)
        if data is None:
            return None
        try:
            fields = json.loads(data)
            if fields.keys() == {STAMP}:  # it only keeps the place
                return None
            if fields.get("format", FORMAT) > FORMAT:
                raise RagError(
                    f"The store {self} has format {fields['format']}, and this version reads up to format {FORMAT}. "
                    "Upgrade rag-assets to a newer version."
                )
            return model.model_validate(fields)
        except (ValueError, TypeError, AttributeError) as error:
            remedy = RESTORE if name == POINTER else REPAIR
            raise StoreReadError(f"{name} in the store {self} is damaged. {remedy}") from error

    def pointer(self) -> Pointer | None:
        return self.record(POINTER, Pointer)

    def published(self) -> Pointer:
        pointer = self.pointer()
        if pointer is None and self.files.exists(POINTER_COPY):
            raise RagError(f"{POINTER} is missing from the store {self}. {RESTORE}")
        if pointer is None:
            raise RagError(f"There is no published store at {self}. Run `rag index`, or name another with --store.")
        return pointer

    def release(self, release_id: str) -> Release:
        well_formed = re.fullmatch(r"[\w-]{1,100}", release_id)
        release = self.record(f"{RELEASES}/{release_id}.json", Release) if well_formed else None
        if release is None and (pointer := self.pointer()) and pointer.current == release_id:
            raise StoreReadError(f"The served release of the store {self} is missing. {REPAIR}")
        if release is None:
            raise StoreReadError(f"The store {self} has no release {release_id!r}. `rag status` lists those kept.")
        return release

    def served(self) -> Release | None:
        pointer = self.pointer()
        return self.release(pointer.current) if pointer else None

    def model_file(self, card: ModelCard, name: str) -> bytes:
        path = f"{MODELS}/{card.fingerprint}/{name}"
        data = cached_read(self.files, path) if isinstance(self.files, S3Files) else self.files.read(path)
        if data is None:
            raise StoreReadError(f"The model {card.name} is missing from the store {self}. {REPAIR}")
        return data

    def read(self, ref: TableRef, columns: Sequence[str], ids: Iterable[int] | None = None) -> pa.Table:
        with reading(ref.name):
            return self._query(ref, columns, ids).to_arrow()

    def batches(self, ref: TableRef, columns: Sequence[str], rows: int) -> Iterator[pa.RecordBatch]:
        with reading(ref.name):
            yield from self._query(ref, columns, None).to_batches(rows)

    def distinct(self, ref: TableRef, column: str) -> Ids:
        parts = (batch[column].unique().to_numpy() for batch in self.batches(ref, [column], 131_072))
        return np.unique(np.concatenate([np.empty(0, np.int64), *parts]))

    def _query(self, ref: TableRef, columns: Sequence[str], ids: Iterable[int] | None) -> Any:
        query = self.database.open_table(ref.name, version=ref.version).search().select(list(columns))
        return query if ids is None else query.where(one_of("id", ids))


def one_of(column: str, ids: Iterable[int]) -> str:
    listed = ",".join(str(int(value)) for value in ids)
    return f"{column} IN ({listed})" if listed else "false"


@contextmanager
def reading(table: str) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError, ValueError, pa.ArrowException) as error:
        if failure := lance_failure(error):
            raise failure from None
        raise StoreReadError(f"The table {table} cannot be read ({str(error)[:200]}). {REPAIR}") from error
