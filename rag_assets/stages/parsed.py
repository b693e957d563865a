"""Keeps the table of parsed contents: one row for each distinct content, however many files hold it."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import fields
from itertools import compress
from typing import Any

from rag_assets import progress
from rag_assets.fingerprints import fingerprint, row_id
from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.formats import FORMATS, format_of
from rag_assets.parsing.jobs import Failed, Job, NotRead
from rag_assets.parsing.language import language_of
from rag_assets.parsing.tools import is_available
from rag_assets.settings import BuildSettings
from rag_assets.sources.fetching import Files
from rag_assets.sources.scan import File
from rag_assets.workers.contract import Workers
from rag_assets.writing.writer import Writer
from rag_runtime.document import ParsedDocument
from rag_runtime.errors import StoreReadError
from rag_runtime.store.lookup import Lookup
from rag_runtime.store.schemas import PARSED, parsed_columns

Row = dict[str, Any]

RECOVERED_AT_ONCE = 64
FIRST_RETRY_SECONDS = 60
LONGEST_RETRY_SECONDS = 86_400
_MORE_TIME = "seconds over "
_SUMMARY = [name for name in PARSED.names if name not in ("text", "blocks", "pages", "boxes")]


def parser_fingerprints(settings: BuildSettings) -> dict[str, str]:
    kinds = set(FORMATS.values())
    own = {
        kind.name: fingerprint(kind.name, kind.version, [getattr(settings, one) for one in kind.options])
        for kind in kinds
    }
    every = fingerprint(own)
    return {kind.name: fingerprint(own[kind.name], every) if kind.delegates else own[kind.name] for kind in kinds}


class ParsedContents:
    def __init__(
        self, writer: Writer, settings: BuildSettings, workers: Workers, files: Files, *, rebuild: bool
    ) -> None:
        self._store, self._workers, self._rebuild = writer.store, workers, rebuild
        self._files, self._parsers = files, parser_fingerprints(settings)
        chosen = settings.model_dump(include={option.name for option in fields(ParseOptions)})
        self._options = ParseOptions(**chosen, cache=writer.store.files)
        self.table = writer.edit("parsed", PARSED, fresh=rebuild)
        self.rows: dict[int, Row] = {
            row["id"]: row for row in writer.store.read(self.table.now(), _SUMMARY).to_pylist()
        }
        self._served = writer.served_table("parsed")
        self.files_parsed = 0

    def job(self, name: str, file: File) -> Job:
        kind = format_of(name)
        assert kind is not None
        return Job(row_id(self._parsers[kind.name], file.sha256), self._files.path(name), file.sha256, file.size, kind)

    def parse_missing(self, files: dict[str, File]) -> dict[str, str]:
        """Returns the files whose contents are still unknown, with the reasons."""
        jobs = {name: self.job(name, file) for name, file in files.items()}
        if not self._rebuild:
            self.recover(job.id for job in jobs.values())
        waiting = {name: job for name, job in jobs.items() if self._needs_parsing(job.id)}
        unread: dict[str, str] = {}
        while waiting:
            # One file stands for its twins, unless it turns out to have changed.
            names = {job.id: name for name, job in waiting.items()}
            failed = self._files.fetch(names.values())
            problems = {waiting[name].id: reason for name, reason in failed.items()}
            problems |= self._parse([waiting[name] for name in names.values() if name not in failed])
            unread |= {names[job_id]: reason for job_id, reason in problems.items()}
            waiting = {name: job for name, job in waiting.items() if job.id in problems and name not in unread}
        return unread

    def recover(self, ids: Iterable[int]) -> None:
        """Copies those rows that this table lacks from the served one, as far as that is readable."""
        missing = sorted(set(ids) - set(self.rows))
        if not missing or not self._served:
            return
        with suppress(StoreReadError):
            lookup = Lookup(self._store, self._served)
            held = list(compress(missing, lookup.ranges.holds(missing)))
            for first in range(0, len(held), RECOVERED_AT_ONCE):
                rows = lookup.take(held[first : first + RECOVERED_AT_ONCE], PARSED.names)
                self.table.append(rows)
                self.rows |= {row["id"]: row for row in rows.select(_SUMMARY).to_pylist()}

    def _needs_parsing(self, parsed_id: int) -> bool:
        row = self.rows.get(parsed_id)
        return row is None or is_due(self._workers.parse_timeout, row["retry_at"], row["awaits"])

    def _parse(self, jobs: list[Job]) -> dict[int, str]:
        problems: dict[int, str] = {}
        progress.report("Parsing", 0, len(jobs))
        for batch in self._workers.parse(jobs, self._options):
            problems |= {job.id: outcome.reason for job, outcome in batch if isinstance(outcome, NotRead)}
            rows = [self._row(job, outcome) for job, outcome in batch if not isinstance(outcome, NotRead)]
            self.table.delete([row["id"] for row in rows if row["id"] in self.rows])
            self.table.append(rows)
            self.rows |= {row["id"]: {name: row[name] for name in _SUMMARY} for row in rows}
            self.files_parsed += len(rows)
        return problems

    def _row(self, job: Job, outcome: ParsedDocument | Failed) -> Row:
        attempts = self.rows.get(job.id, {}).get("attempts", 0) + 1
        document = outcome if isinstance(outcome, ParsedDocument) else ParsedDocument("")
        failure = None
        if isinstance(outcome, Failed):
            failure = outcome.reason
        elif not document.text.strip():
            failure = " ".join(document.warnings) or "It holds no text."
        # A first failure is tried again at once, since it may have been a passing shortage of memory.
        pause = min(FIRST_RETRY_SECONDS * 4 ** min(attempts - 2, 9), LONGEST_RETRY_SECONDS) if attempts > 1 else 0
        may_pass = outcome.may_pass if isinstance(outcome, Failed) else outcome.incomplete
        timed_out = isinstance(outcome, Failed) and outcome.timed_out
        return {
            **parsed_columns(document),
            "id": job.id,
            "digest": fingerprint(document.text, document.blocks, document.pages),
            "language": language_of(document.text),
            "failure": failure,
            "attempts": attempts,
            "retry_at": time.time() + pause if may_pass else None,
            "awaits": [f"{_MORE_TIME}{self._workers.parse_timeout}"] if timed_out else list(document.awaits),
        }


def is_final(row: Row) -> bool:
    """Returns whether those contents will never be parsed again by the same parser."""
    return row["retry_at"] is None and not row["awaits"]


def is_due(parse_timeout: float, retry_at: float | None, awaits: list[str]) -> bool:
    """Returns whether a file should be parsed again: its pause is over, or what it lacked is now there."""

    def is_there(need: str) -> bool:
        if need.startswith(_MORE_TIME):
            return parse_timeout > float(need.removeprefix(_MORE_TIME))
        return is_available(need)

    return (retry_at is not None and retry_at <= time.time()) or any(map(is_there, awaits))
