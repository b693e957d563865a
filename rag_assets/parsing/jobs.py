"""Parses many files, so that one which crashes or hangs its parser costs that file only."""

import errno
import hashlib
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from itertools import islice
from multiprocessing import get_context, parent_process
from pathlib import Path
from typing import TYPE_CHECKING

from rag_assets.parsing.contract import ParseOptions, UnreadableFileError, access_problem
from rag_assets.parsing.formats import Format
from rag_runtime.document import ParsedDocument
from rag_runtime.inference.session import core_count

if TYPE_CHECKING:
    from pebble import ProcessPool

LARGEST_IN_PROCESS = 8 * 1024**2
MOST_CHARACTERS = 200_000_000
MOST_WORKER_MEMORY = 12 * 1024**3


@dataclass(frozen=True)
class Job:
    id: int
    path: Path
    sha256: str
    size: int
    format: Format


@dataclass(frozen=True)
class Failed:
    reason: str
    may_pass: bool = False  # the fault may lie with the machine, so a later try can succeed
    timed_out: bool = False


@dataclass(frozen=True)
class NotRead:
    """The bytes that were hashed could not be had again, so nothing is known about them."""

    reason: str


Outcome = ParsedDocument | Failed | NotRead
Parsed = list[tuple[Job, Outcome]]


def parse_all(
    jobs: Sequence[Job], options: ParseOptions, timeout: float, lasting_pool: "ProcessPool | None" = None
) -> Iterator[tuple[Job, Outcome]]:
    """A caller that comes often brings a pool, so that the parsers are imported once."""
    isolated = []
    for job in jobs:
        if job.format.isolated or job.size > LARGEST_IN_PROCESS:
            isolated.append(job)
        else:
            yield job, parse_file(job, options)
    if isolated:
        pool = lasting_pool or parser_processes(min(core_count(), len(isolated)))
        try:
            yield from _in_processes(isolated, options, timeout, pool)
        finally:
            if pool is not lasting_pool:
                pool.stop()
                pool.join()


def read_file(job: Job) -> bytes | NotRead:
    try:
        data = job.path.read_bytes()
    except OSError as error:
        return NotRead(access_problem(error))
    if hashlib.sha256(data).hexdigest() != job.sha256:
        return NotRead("It changed while it was being read. The next run will read it again.")
    return data


def parse_file(job: Job, options: ParseOptions) -> Outcome:
    data = read_file(job)
    if isinstance(data, NotRead):
        return data
    try:
        document = job.format.parse(data, options)
        document.text.encode()
    except UnreadableFileError as error:
        return Failed(str(error))
    except MemoryError:
        return Failed("Its parser ran out of memory. Split the file.", may_pass=True)
    except Exception as error:  # a damaged file can trip a parser in any way
        if isinstance(error, ImportError) or (isinstance(error, OSError) and error.errno not in (None, errno.EINVAL)):
            return Failed(
                f"Its parser cannot run on this machine ({error}). Check the installation and the disk.", True
            )
        # The error's own message is left out, because it may quote the document.
        return Failed(f"It is damaged, or not a {job.format.name} file ({type(error).__name__}). Save it again.")
    if len(document.text) > MOST_CHARACTERS:
        return Failed(f"It holds more than the limit of {MOST_CHARACTERS:,} characters. Split it.")
    return document


def parser_processes(count: int) -> "ProcessPool":
    from pebble import ProcessPool

    return ProcessPool(count, context=get_context("spawn"), initializer=_start_process)


def _in_processes(
    jobs: Sequence[Job], options: ParseOptions, timeout: float, pool: "ProcessPool"
) -> Iterator[tuple[Job, Outcome]]:
    from pebble import ProcessExpired

    waiting = iter(sorted(jobs, key=lambda job: -job.size))
    running: dict[Future[Outcome], Job] = {}
    while True:
        for job in islice(waiting, 2 * core_count() - len(running)):
            running[pool.schedule(parse_file, [job, options], timeout=timeout)] = job
        if not running:
            return
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            try:
                outcome = future.result()
            except TimeoutError:
                outcome = Failed(f"Parsing took over {timeout:g} s. Split it, or raise RAG_PARSE_TIMEOUT.", True, True)
            except ProcessExpired as error:
                outcome = Failed(f"Its parser crashed or was killed (exit {error.exitcode}). Save it again.", True)
            yield running.pop(future), outcome


def _start_process() -> None:
    os.dup2(2, 1)  # standard output belongs to --json
    if sys.platform == "linux":
        import resource

        limits = [limit for limit in resource.getrlimit(resource.RLIMIT_DATA) if limit != resource.RLIM_INFINITY]
        resource.setrlimit(resource.RLIMIT_DATA, (min([MOST_WORKER_MEMORY, *limits]),) * 2)

    def end_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
