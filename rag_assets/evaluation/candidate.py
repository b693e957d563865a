"""Writes the unpublished release that an evaluation measures."""

from collections.abc import Sequence
from contextlib import suppress

from rag_assets.chunking.chunkers import CHUNKERS
from rag_assets.releases.publish import assemble, identity, write_candidate
from rag_assets.settings import BuildSettings
from rag_assets.stages.order import is_built
from rag_assets.writing.writer import Writer
from rag_runtime.errors import StoreReadError
from rag_runtime.store.manifest import Release


def candidate(writer: Writer, settings: BuildSettings, needed: Sequence[str]) -> Release:
    """Returns a release of those chunkers, which must have been built, and of any others that are up to date."""
    built = [chunker for chunker in CHUNKERS if chunker in needed or is_built(writer, settings, chunker)]
    contents = assemble(writer, settings, built or settings.served_chunkers)
    with suppress(StoreReadError):
        known = writer.state.candidate and writer.store.release(writer.state.candidate)
        if known and identity(known.contents) == identity(contents):
            return known
    release = write_candidate(writer, contents)
    writer.state.candidate = release.id
    writer.save()
    return release
