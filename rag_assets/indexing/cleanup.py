"""Removes whatever no kept release and no unfinished work needs."""

from collections import defaultdict
from contextlib import suppress

from rag_assets.indexing.fingerprints import fingerprint
from rag_assets.indexing.lock import confirm_held
from rag_assets.indexing.table_edit import drop_untagged_versions
from rag_assets.indexing.writer import Writer
from rag_runtime.errors import StoreReadError
from rag_runtime.store.manifest import Release
from rag_runtime.store.reader import MODELS, RELEASES, TABLES, reading

_NO_COMPACTION = {"target_rows_per_fragment": 1, "materialize_deletions": False}


def clean_up(writer: Writer) -> None:
    store, state = writer.store, writer.state
    kept = _kept_releases(writer)
    tags: dict[str, set[str]] = defaultdict(set, {table.name: set() for table in state.tables.values()})
    for release in kept:
        for ref in release.contents.tables().values():
            tags[ref.name].add(release.id)
    models = {card.fingerprint for release in kept for card in release.contents.models()}
    models |= {card.fingerprint for card in state.models.values()}

    # Manifests go first, so that none is ever left naming something that is gone.
    _keep_only(writer, RELEASES, {f"{release.id}.json" for release in kept})
    _keep_only(writer, TABLES, {f"{name}.lance" for name in tags} | {"__manifest"})
    _keep_only(writer, MODELS, models)
    for folder in ("", "work", *(f"{MODELS}/{model}" for model in models)):
        _keep_only(writer, folder, {name for name in store.files.names(folder) if not name.endswith(".draft")})

    tidy = fingerprint({name: sorted(ids) for name, ids in tags.items()})
    if state.tidied != tidy:
        for name, releases in tags.items():
            with suppress(StoreReadError), reading(name):  # a damaged table goes when its last release does
                _drop_old_versions(writer, name, releases)
        state.tidied = tidy
        writer.save()


def _kept_releases(writer: Writer) -> list[Release]:
    pointer = writer.store.pointer()
    kept = []
    for release_id in [*(pointer.history if pointer else []), *filter(None, [writer.state.candidate])]:
        with suppress(StoreReadError):
            kept.append(writer.store.release(release_id))
    return kept


def _keep_only(writer: Writer, folder: str, names: set[str]) -> None:
    for name in set(writer.store.files.names(folder)) - names:
        confirm_held(writer.store)
        writer.store.files.remove(f"{folder}/{name}".lstrip("/"))


def _drop_old_versions(writer: Writer, name: str, releases: set[str]) -> None:
    table = writer.store.database.open_table(name)
    for tag in set(table.tags.list()) - releases:
        confirm_held(writer.store)
        table.tags.delete(tag)
    if not table.list_indices():  # else they wait for the index's next refresh
        drop_untagged_versions(writer.store, table, _NO_COMPACTION)
