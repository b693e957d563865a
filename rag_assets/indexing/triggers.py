"""Tells the schedule and the sensor, without opening a document, a table or a model, whether to run."""

from dataclasses import dataclass

from rag_assets.indexing.build import Build
from rag_assets.indexing.checksums import Checksums
from rag_assets.indexing.fingerprints import ANALYSIS_VERSION, CHUNKING_VERSION, LISTING_VERSION, fingerprint
from rag_assets.indexing.parsed import is_due
from rag_assets.indexing.recovery import has_pointer
from rag_assets.indexing.scan import checked_folder
from rag_assets.indexing.state import read_state
from rag_assets.parsing.formats import FORMATS


@dataclass(frozen=True)
class Pending:
    reason: str
    signature: str  # changes for as long as files keep changing


def code_signature(folder_signature: str) -> str:
    """Also changes with an upgrade that would build something else from the same folder."""
    parsers = {suffix: kind.version for suffix, kind in FORMATS.items()}
    return fingerprint(folder_signature, LISTING_VERSION, CHUNKING_VERSION, ANALYSIS_VERSION, parsers)


def pending(build: Build) -> Pending | None:
    state = read_state(build.store)
    signature = code_signature(checked_folder(build).signature())
    last, listing = state.last_run, state.listing
    if last is None or build.served is None:
        return Pending("No run has finished yet.", signature)
    if Checksums(build.store).is_outdated() or not has_pointer(build.store):
        return Pending("The store's own files have changed.", signature)
    if signature != last.signature:
        return Pending("The folder has changed.", signature)
    if any(value not in (last.settings.get(name), last.given.get(name)) for name, value in build.given.items()):
        return Pending("A setting has changed.", fingerprint(signature, build.given))
    if listing and is_due(build, listing.retry_at, listing.awaits):
        return Pending("A file is due for another try.", fingerprint(signature, listing.retry_at))
    return None
