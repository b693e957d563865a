"""Tells whether the folder, the settings or the store have changed since the last run, without starting one."""

from dataclasses import dataclass

from rag_assets.fingerprints import fingerprint
from rag_assets.releases.plan import RunPlan
from rag_assets.releases.publish import assemble, code_signature, is_served
from rag_assets.sources.combined import list_sources
from rag_assets.sources.fetching import files_of
from rag_assets.sources.scan import scan
from rag_assets.stages.documents import listing_is_current, remembered_hashes
from rag_assets.stages.parsed import is_due
from rag_assets.stages.removals import checked_listing
from rag_assets.writing.checksums import Checksums
from rag_assets.writing.locks.holding import is_held
from rag_assets.writing.recovery import has_pointer
from rag_assets.writing.state import read_state
from rag_assets.writing.writer import writing
from rag_runtime.errors import RagError
from rag_runtime.store.manifest import Contents
from rag_runtime.store.reader import Store


@dataclass(frozen=True)
class Pending:
    reason: str
    signature: str  # changes for as long as files keep changing


def pending(build: RunPlan) -> Pending | None:
    """Says why the schedule or the sensor should run, if so. It opens no document, table or model."""
    state = read_state(build.store)
    signature = code_signature(
        checked_listing(build.store, build.served, build.settings, replace=build.request.replace).signature()
    )
    last, listing = state.last_run, state.listing
    if last is None or build.served is None:
        return Pending("No run has finished yet.", signature)
    if Checksums(build.store).is_outdated() or not has_pointer(build.store):
        return Pending("The store's own files have changed.", signature)
    if signature != last.signature:
        return Pending("The folder has changed.", fingerprint(signature, state.rejected))
    if any(value not in (last.settings.get(name, []), last.given.get(name)) for name, value in build.given.items()):
        return Pending("A setting has changed.", fingerprint(signature, build.given, state.rejected))
    if listing and is_due(build.run.parse_timeout, listing.retry_at, listing.awaits):
        return Pending("A file is due for another try.", fingerprint(signature, listing.retry_at))
    return None


def nothing_to_do(build: RunPlan) -> bool:
    """Recognises a run that would do nothing, before Dagster and LanceDB have been loaded for it."""
    if build.request.rebuild or build.request.remove or build.served is None or build.overrides:
        return False
    if build.run.llm and build.settings.verifier is None and not build.served.contents.verifier:
        return False
    if is_held(build.store) or pending(build):
        return False
    with writing(build.store, build.run.lock_timeout) as writer:
        if writer.damaged or writer.served != build.served or writer.state.keeps_served_models:
            return False
        if not listing_is_current(writer, build.settings, build.run.parse_timeout, replace=build.request.replace):
            return False
        try:
            return is_served(build, assemble(writer, build.settings, build.settings.served_chunkers))
        except RagError:  # something lags, and the assets will build it
            return False


def outdated_documents(store: Store, contents: Contents) -> list[str]:
    """Returns the files in the release that have been deleted, ignored or edited since. It needs the folder."""
    locations, state = contents.sources or {"": contents.folder}, read_state(store)
    listed = list_sources(locations, str(store), follow_links=contents.settings.get("follow_links", False))
    if state.listing and state.listing.signature == listed.signature():
        return []
    with files_of(locations) as files:
        found = scan(listed, remembered_hashes(store, listed, files), files)

    def is_outdated(document: str, sha256: str | None) -> bool:
        if document in found.files:
            return sha256 not in (None, found.files[document].sha256)
        return document not in found.inaccessible and (document not in found.skipped or sha256 is not None)

    rows = store.read(contents.documents, ["document", "sha256"]).to_pylist()
    return sorted(row["document"] for row in rows if is_outdated(**row))
