"""The unpublished release that an evaluation measures."""

from collections.abc import Sequence
from contextlib import suppress

from rag_assets.indexing.build import Build
from rag_assets.indexing.release import assemble, identity, write_candidate
from rag_assets.indexing.stages import update_chunker
from rag_assets.indexing.upstream import upstream
from rag_assets.indexing.writer import Writer
from rag_runtime.errors import StoreReadError
from rag_runtime.store.manifest import Release
from rag_runtime.strategies import CHUNKERS


def candidate(build: Build, writer: Writer, needed: Sequence[str]) -> Release:
    """With those chunkers, which it builds if they lag, and any others that match the current documents."""
    lagging = [chunker for chunker in CHUNKERS if not _is_built(build, writer, chunker)]
    for chunker in set(needed).intersection(lagging):
        update_chunker(build, writer, chunker)
    built = [chunker for chunker in CHUNKERS if chunker in needed or chunker not in lagging]
    contents = assemble(build, writer, built or build.settings.served_chunkers)
    with suppress(StoreReadError):
        if writer.state.candidate and identity(
            (known := writer.store.release(writer.state.candidate)).contents
        ) == identity(contents):
            return known
    release = write_candidate(writer, contents)
    writer.state.candidate = release.id
    writer.save()
    return release


def _is_built(build: Build, writer: Writer, chunker: str) -> bool:
    expected = upstream(build, writer, chunker).expected
    return all(writer.current(f"{stage}_{chunker}", wanted) for stage, wanted in expected.by_stage().items())
