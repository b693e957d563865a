"""Keeps the table of parsed contents: one row for each distinct content, however many files hold it."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import fields
from itertools import compress
from typing import Any

from rag_assets import progress
from rag_assets.batches.fan_out import current_workers
from rag_assets.indexing.build import Build
from rag_assets.indexing.fingerprints import fingerprint, row_id
from rag_assets.indexing.language import language_of
from rag_assets.indexing.scan import File
from rag_assets.indexing.writer import Writer
from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.formats import FORMATS, format_of
from rag_assets.parsing.jobs import Failed, Job, NotRead, Parsed, parse_all
from rag_assets.parsing.tools import is_available
from rag_runtime.document import ParsedDocument
from rag_runtime.errors import StoreReadError
from rag_runtime.store.lookup import Lookup
from rag_runtime.store.schemas import PARSED, parsed_columns

Row = dict[str, Any]

BATCH_CHARACTERS = 8_000_000
BATCH_SECONDS = 10
MOST_FILES_KEPT_HERE = 2  # more go to the workers, if there are any
RECOVERED_AT_ONCE = 64
FIRST_RETRY_SECONDS = 60
LONGEST_RETRY_SECONDS = 86_400
_MORE_TIME = "seconds over "
_SUMMARY = [name for name in PARSED.names if name not in ("text", "blocks", "pages", "boxes")]


def parse_options(build: Build) -> ParseOptions:
    chosen = build.settings.model_dump(include={option.name for option in fields(ParseOptions)})
    return ParseOptions(**chosen, cache=build.store.files)


def parser_fingerprints(build: Build) -> dict[str, str]:
    return {
        kind.name: fingerprint(kind.name, kind.version, [getattr(build.settings, name) for name in kind.options])
        for kind in FORMATS.values()
    }


class ParsedContents:
    def __init__(self, build: Build, writer: Writer) -> None:
        self._build = build
        self._parsers = parser_fingerprints(build)
        self.table = writer.edit("parsed", PARSED, fresh=build.request.rebuild)
        self.rows: dict[int, Row] = {row["id"]: row for row in build.store.read(self.table.now(), _SUMMARY).to_pylist()}
        self._served = writer.served_table(build.served, "parsed")
        self.files_parsed = 0

    def job(self, name: str, file: File) -> Job:
        kind = format_of(name)
        assert kind is not None
        return Job(
            row_id(self._parsers[kind.name], file.sha256), self._build.folder / name, file.sha256, file.size, kind
        )

    def parse_missing(self, files: dict[str, File]) -> dict[str, str]:
        """Returns the files whose contents are still unknown, with the reasons."""
        jobs = {name: self.job(name, file) for name, file in files.items()}
        if not self._build.request.rebuild:
            self.recover(job.id for job in jobs.values())
        waiting = {name: job for name, job in jobs.items() if self._needs_parsing(job.id)}
        unread: dict[str, str] = {}
        while waiting:
            # One file stands for its twins, unless it turns out to have changed.
            names = {job.id: name for name, job in waiting.items()}
            problems = self._parse([waiting[name] for name in names.values()])
            unread |= {names[job_id]: reason for job_id, reason in problems.items()}
            waiting = {name: job for name, job in waiting.items() if job.id in problems and name not in unread}
        return unread

    def recover(self, ids: Iterable[int]) -> None:
        """Copies those rows that this table lacks from the served one, as far as that is readable."""
        missing = sorted(set(ids) - set(self.rows))
        if not missing or not self._served:
            return
        with suppress(StoreReadError):
            lookup = Lookup(self._build.store, self._served)
            held = list(compress(missing, lookup.runs.holds(missing)))
            for first in range(0, len(held), RECOVERED_AT_ONCE):
                rows = lookup.take(held[first : first + RECOVERED_AT_ONCE], PARSED.names)
                self.table.append(rows)
                self.rows |= {row["id"]: row for row in rows.select(_SUMMARY).to_pylist()}

    def _needs_parsing(self, parsed_id: int) -> bool:
        row = self.rows.get(parsed_id)
        return row is None or is_due(self._build, row["retry_at"], row["awaits"])

    def _parse(self, jobs: list[Job]) -> dict[int, str]:
        problems: dict[int, str] = {}
        for batch in _parsed_batches(self._build, jobs):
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
            "awaits": [f"{_MORE_TIME}{self._build.run.parse_timeout}"] if timed_out else list(document.awaits),
        }


def _parsed_batches(build: Build, jobs: list[Job]) -> Iterator[Parsed]:
    """Each batch is to be one commit."""
    options, timeout, done = parse_options(build), build.run.parse_timeout, 0
    progress.report("Parsing", 0, len(jobs))
    if (workers := current_workers()) and len(jobs) > MOST_FILES_KEPT_HERE:
        from rag_assets.batches.parse_batches import parse_on

        for batch in parse_on(workers, jobs, options, timeout):
            yield batch
            progress.report("Parsing", done := done + len(batch), len(jobs))
        return
    batch, characters, started = [], 0, time.monotonic()
    for done, (job, outcome) in enumerate(parse_all(jobs, options, timeout), 1):
        batch.append((job, outcome))
        characters += len(outcome.text) if isinstance(outcome, ParsedDocument) else 0
        if done == len(jobs) or characters > BATCH_CHARACTERS or time.monotonic() - started > BATCH_SECONDS:
            yield batch
            batch, characters, started = [], 0, time.monotonic()
        progress.report("Parsing", done, len(jobs))


def is_due(build: Build, retry_at: float | None, awaits: list[str]) -> bool:
    def is_there(need: str) -> bool:
        if need.startswith(_MORE_TIME):
            return build.run.parse_timeout > float(need.removeprefix(_MORE_TIME))
        return is_available(need)

    return (retry_at is not None and retry_at <= time.time()) or any(map(is_there, awaits))
