"""A store's files under a prefix of an S3 bucket."""

import errno
import hashlib
import os
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

from rag_runtime.errors import StoreUnavailableError
from rag_runtime.store.files import Entry, StoreFiles
from rag_runtime.store.lance_connection import connect_lance
from rag_runtime.store.s3_connection import ATTEMPTS, S3Connection, connection_to
from rag_runtime.store.s3_failures import boto_failure, code_of, status_of
from rag_runtime.store.s3_tables import ReopeningDatabase

PRESUMED_UP_SECONDS = 1.5
DELETED_AT_ONCE = 1000  # the most that one request may name
_OBJECT_FAULTS = {"NoSuchKey": errno.ENOENT, "AccessDenied": errno.EACCES, "InvalidObjectState": errno.ENODATA}
_READ, _WRITE = "read", "write to"


@dataclass(frozen=True)
class Version:
    data: bytes
    etag: str
    age: float  # in whole seconds since it was written, by the server's clock


class S3Files(StoreFiles):
    def __init__(self, bucket: str, prefix: str, role: str = "store") -> None:
        self._role = role
        self.bucket = bucket
        self._prefix = prefix
        self._connection: S3Connection | None = None

    def __reduce__(self) -> tuple[object, ...]:
        """Another process finds its own credentials."""
        return S3Files, (self.bucket, self._prefix, self._role)

    def __str__(self) -> str:
        return self.address("")

    @property
    def server(self) -> str:
        with self._asking(_READ) as connection:
            return connection.server

    def read(self, name: str) -> bytes | None:
        version = self.version(name)
        return version.data if version else None

    def version(self, name: str) -> Version | None:
        with self._asking(_READ) as connection:
            try:
                reply = connection.client.get_object(Bucket=self.bucket, Key=self._key(name))
            except connection.client.exceptions.NoSuchKey:
                return None
            now = parsedate_to_datetime(reply["ResponseMetadata"]["HTTPHeaders"]["date"])
            return Version(reply["Body"].read(), reply["ETag"], (now - reply["LastModified"]).total_seconds())

    def etag(self, name: str) -> str | None:
        first = self._first(self._key(name))
        return first["ETag"] if first and first["Key"] == self._key(name) else None

    def write(self, name: str, data: bytes) -> None:
        with self._asking(_WRITE) as connection:
            connection.client.put_object(Bucket=self.bucket, Key=self._key(name), Body=data)

    def replace(self, name: str, data: bytes, etag: str | None) -> str | None:
        """Writes only over the version with that ETag, or with None only where there is none.

        Returns the new ETag, or None if the condition failed. `data` must be unlike any written there before.
        """
        condition = {"IfMatch": etag} if etag else {"IfNoneMatch": "*"}
        for _ in range(ATTEMPTS):
            with self._asking(_WRITE) as connection:
                try:
                    reply = connection.client.put_object(
                        Bucket=self.bucket, Key=self._key(name), Body=data, **condition
                    )
                    return str(reply["ETag"])
                except connection.client.exceptions.ClientError as error:
                    status = status_of(error)
                    if status not in (409, 412, 501) and code_of(error) != "NoSuchKey":
                        raise
            # If a reply was lost, boto3 has sent the request again, and that one failed because of the first.
            found = self.version(name)
            if found and found.data == data:
                return found.etag
            if status != 409:  # which says that another request was under way, and may itself have failed
                break
        return None

    def address(self, name: str) -> str:
        return f"s3://{self.bucket}/{self._key(name)}".rstrip("/")

    def exists(self, name: str) -> bool:
        return bool(self._first(self._inside(name)) or self.etag(name))

    def names(self, folder: str) -> list[str]:
        inside, keys = self._inside(folder), []
        for page in self._pages(inside, Delimiter="/"):
            keys += [one["Key"] for one in page.get("Contents", [])]
            keys += [one["Prefix"] for one in page.get("CommonPrefixes", [])]
        return sorted({key.removeprefix(inside).rstrip("/") for key in keys} - {""})

    def walk(self, folder: str) -> dict[str, Entry]:
        return {name: Entry(one["Size"], one["ETag"]) for name, one in self.objects(folder)}

    def objects(self, folder: str) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yields each object's name and what the listing says of it, a page at a time."""
        for page in self._pages(self._inside(folder)):
            yield from ((one["Key"].removeprefix(self._inside("")), one) for one in page.get("Contents", []))

    def pieces(self, name: str) -> Iterator[bytes]:
        """Yields an object's bytes. Raises `OSError` if that one object is gone or closed."""
        with self._asking(_READ) as connection:
            try:
                yield from connection.client.get_object(Bucket=self.bucket, Key=self._key(name))["Body"].iter_chunks(
                    2**20
                )
                return
            except connection.client.exceptions.ClientError as error:
                if (number := _OBJECT_FAULTS.get(code_of(error))) is None:
                    raise
        raise OSError(number, os.strerror(number))

    def sha256(self, name: str) -> str | None:
        with self._asking(_READ) as connection:
            try:
                body = connection.client.get_object(Bucket=self.bucket, Key=self._key(name))["Body"]
            except connection.client.exceptions.NoSuchKey:
                return None
            digest = hashlib.sha256()
            for piece in body.iter_chunks(2**20):
                digest.update(piece)
            return digest.hexdigest()

    def remove(self, names: Collection[str]) -> None:
        keys = [{"Key": self._key(name)} for name in names]
        for first in range(0, len(keys), DELETED_AT_ONCE):
            with self._asking(_WRITE) as connection:
                listed = {"Objects": keys[first : first + DELETED_AT_ONCE], "Quiet": True}
                failed = connection.client.delete_objects(Bucket=self.bucket, Delete=listed).get("Errors")
            if failed:
                raise StoreUnavailableError(
                    f"Cannot delete from {self}. Check that the credentials may delete there, and try again."
                )

    def remove_empty(self, folder: str) -> None:
        """A prefix goes with its last object."""

    def flush(self, folder: str) -> None:
        """What the server has acknowledged is its to keep."""

    def connect(self, folder: str, *, for_queries: bool = False) -> Any:
        def open_with(storage_options: dict[str, str]) -> Any:
            self._require_answer(within=0)  # connecting is what LanceDB retries longest
            return connect_lance(self.address(folder), storage_options)

        return ReopeningDatabase(lambda: self._lance_options(for_queries), open_with)

    def _lance_options(self, for_queries: bool) -> dict[str, str]:
        self._require_answer(within=PRESUMED_UP_SECONDS)
        with self._asking(_READ) as connection:
            return connection.lance_options(for_queries=for_queries)

    def _require_answer(self, within: float) -> None:
        """LanceDB would take minutes to give up on a server that is silent."""
        with self._asking(_READ) as connection:
            if time.monotonic() >= connection.answered_at + within:
                connection.impatient_client.list_objects_v2(Bucket=self.bucket, Prefix=self._inside(""), MaxKeys=1)

    def _key(self, name: str) -> str:
        return "/".join(filter(None, [self._prefix, name.strip("/")]))

    def _inside(self, folder: str) -> str:
        """With the slash that keeps `a` apart from `ab`."""
        return f"{self._key(folder)}/".lstrip("/")

    def _first(self, prefix: str) -> dict[str, Any] | None:
        pages = self._pages(prefix, PaginationConfig={"PageSize": 1})
        return next((page["Contents"][0] for page in pages if page.get("Contents")), None)

    def _pages(self, prefix: str, **options: Any) -> Iterator[dict[str, Any]]:
        with self._asking(_READ) as connection:
            paginator = connection.client.get_paginator("list_objects_v2")
            yield from paginator.paginate(Bucket=self.bucket, Prefix=prefix, **options)

    @contextmanager
    def _asking(self, action: str) -> Iterator[S3Connection]:
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            if self._connection is None or self._connection.was_refused:
                self._connection = connection_to(self.bucket)
            yield self._connection
        except (BotoCoreError, ClientError, OSError, RuntimeError, ValueError) as error:  # credentials fail in any way
            if self._connection and status_of(error) in (400, 401, 403):
                self._connection.was_refused = True
            raise boto_failure(error, f"the {self._role} {self}", action) from None
