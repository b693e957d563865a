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

from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.formats import Format
from rag_runtime.document import ParsedDocument
from rag_runtime.inference.session import core_count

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


def parse_all(jobs: Sequence[Job], options: ParseOptions, timeout: float) -> Iterator[tuple[Job, Outcome]]:
    isolated = []
    for job in jobs:
        if job.format.isolated or job.size > LARGEST_IN_PROCESS:
            isolated.append(job)
        else:
            yield job, parse_file(job, options)
    if isolated:
        yield from _in_workers(sorted(isolated, key=lambda job: -job.size), options, timeout)


def parse_file(job: Job, options: ParseOptions) -> Outcome:
    try:
        data = job.path.read_bytes()
    except OSError as error:
        return NotRead(f"It cannot be read: {error.strerror}. Check its permissions and its drive.")
    if hashlib.sha256(data).hexdigest() != job.sha256:
        return NotRead("It changed while it was being read. The next run will read it again.")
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


def _in_workers(jobs: Sequence[Job], options: ParseOptions, timeout: float) -> Iterator[tuple[Job, Outcome]]:
    from pebble import ProcessExpired, ProcessPool

    workers = min(core_count(), len(jobs))
    pool = ProcessPool(workers, context=get_context("spawn"), initializer=_start_worker)
    waiting = iter(jobs)
    running: dict[Future[Outcome], Job] = {}
    try:
        while True:
            for job in islice(waiting, 2 * workers - len(running)):
                running[pool.schedule(parse_file, [job, options], timeout=timeout)] = job
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                try:
                    outcome = future.result()
                except TimeoutError:
                    outcome = Failed(
                        f"Parsing took over {timeout:g} s. Split it, or raise RAG_PARSE_TIMEOUT.", True, True
                    )
                except ProcessExpired as error:
                    outcome = Failed(f"Its parser crashed or was killed (exit {error.exitcode}). Save it again.", True)
                yield running.pop(future), outcome
    finally:
        pool.stop()
        pool.join()


def _start_worker() -> None:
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
