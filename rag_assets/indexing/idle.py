"""Recognises a run that would do nothing, before Dagster and LanceDB have been loaded for it."""

from rag_assets.indexing.build import Build
from rag_assets.indexing.documents import listing_is_current
from rag_assets.indexing.lock import is_held
from rag_assets.indexing.models import lacks_verifier
from rag_assets.indexing.release import assemble, is_served
from rag_assets.indexing.scan import scan
from rag_assets.indexing.triggers import pending
from rag_assets.indexing.writer import writing
from rag_runtime.errors import RagError


def nothing_to_do(build: Build) -> bool:
    """The cheap tests come first. The last ones hash the folder and compare every fingerprint, as the assets would."""
    if build.request.rebuild or build.served is None or build.overrides or lacks_verifier(build):
        return False
    if is_held(build.store) or pending(build):
        return False
    with writing(build.store, build.run.lock_timeout) as writer:
        if writer.damaged or build.store.served() != build.served or not listing_is_current(build, writer, scan(build)):
            return False
        try:
            return is_served(build, assemble(build, writer, build.settings.served_chunkers))
        except RagError:  # something lags, and the assets will build it
            return False
