"""Keeps callers' tokens in the store, one file for each. Only a token's hash is kept, as its file's name."""

import re
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from hashlib import sha256

from rag_runtime.errors import RagError
from rag_runtime.server.identity.caller import Caller, SignInError
from rag_runtime.store.manifest import Record
from rag_runtime.store.reader import Store

PREFIX = "rag_"
ID_LENGTH = 12
_FOLDER = "tokens"
_FILE = re.compile(r"[0-9a-f]{64}\.json")


class Token(Record):
    id: str
    name: str
    groups: list[str]
    reads_all: bool
    created: datetime
    expires: datetime | None


class Tokens:
    def __init__(self, store: Store) -> None:
        self._store = store

    def create(self, name: str, groups: Sequence[str], *, reads_all: bool, days: float | None) -> tuple[str, Token]:
        """Returns the secret, which cannot be had again. It is too long to guess, so a plain hash protects it."""
        self._store.published()
        if not all(one.strip() for one in (name, *groups)):
            raise RagError("A name is empty. Give the person's or the program's, and those of their groups.")
        secret, now = PREFIX + secrets.token_urlsafe(32), datetime.now(UTC).replace(microsecond=0)
        expires = None if days is None else now + timedelta(days)
        token = Token(
            id=_hash(secret)[:ID_LENGTH],
            name=name,
            groups=list(groups),
            reads_all=reads_all,
            created=now,
            expires=expires,
        )
        try:
            self._store.files.write(f"{_FOLDER}/{_hash(secret)}.json", token.model_dump_json(indent=1).encode())
        except OSError as error:
            raise RagError(f"The token cannot be kept in {self._store}: {error.strerror}.") from None
        return secret, token

    def all(self) -> list[Token]:
        return sorted(self._by_file().values(), key=lambda token: (token.name, token.created))

    def any(self) -> bool:
        return any(map(_FILE.fullmatch, self._store.files.names(_FOLDER)))

    def revoke(self, name_or_id: str) -> list[Token]:
        doomed = {file: token for file, token in self._by_file().items() if name_or_id in (token.id, token.name)}
        if not doomed:
            raise RagError(f"No token has the name or id {name_or_id!r}. `rag tokens list` shows them.")
        try:
            self._store.files.remove(list(doomed))
            self._store.files.flush(_FOLDER)
        except OSError as error:
            raise RagError(f"The token was not revoked: {error.strerror}. Run this as the store's owner.") from None
        return list(doomed.values())

    def caller(self, secret: str) -> Caller:
        """Reads the store each time, so that a revoked token fails at once."""
        token = self._store.record(f"{_FOLDER}/{_hash(secret)}.json", Token)
        if token is None or (token.expires and token.expires <= datetime.now(UTC)):
            raise SignInError("The token is not known, or it has expired or been revoked.")
        return Caller(token.name, frozenset([token.name, *token.groups]), token.reads_all)

    def _by_file(self) -> dict[str, Token]:
        files = (f"{_FOLDER}/{name}" for name in self._store.files.names(_FOLDER) if _FILE.fullmatch(name))
        return {file: token for file in files if (token := self._store.record(file, Token))}


def _hash(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()
