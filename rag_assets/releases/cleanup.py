"""Removes whatever no kept release and no unfinished work needs."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress

from rag_assets.fingerprints import fingerprint
from rag_assets.writing.damage import readable_releases, release_parts
from rag_assets.writing.locks.holding import confirm_held
from rag_assets.writing.own_files import DRAFT, model_folder, own_files, part_of, table_folder
from rag_assets.writing.table_edit import drop_untagged_versions
from rag_assets.writing.writer import Writer
from rag_runtime.errors import StoreReadError
from rag_runtime.store.manifest import Release
from rag_runtime.store.reader import MODELS, RELEASES, REPORTS, TABLES, Store, reading

_NO_COMPACTION = {"target_rows_per_fragment": 1, "materialize_deletions": False}


def clean_up(writer: Writer) -> None:
    store, state = writer.store, writer.state
    pointer = store.pointer()
    kept = readable_releases(store, pointer.history if pointer else [])
    kept += sound_releases(writer, filter(None, [state.candidate]))
    in_work = [table.name for table in state.tables.values() if writer.has_table(table.name)]
    tags: dict[str, set[str]] = defaultdict(set, {name: set() for name in in_work})
    for release in kept:
        for ref in release.contents.tables().values():
            tags[ref.name].add(release.id)
    needed = {*map(table_folder, tags), *map(model_folder, state.models.values())}.union(*map(release_parts, kept))
    # Manifests go first, so that none is ever left naming something that is gone.
    for folder in (RELEASES, TABLES, MODELS):
        litter = [name for name in own_files(store, folder) if part_of(name) not in needed or DRAFT.fullmatch(name)]
        erase(store, litter)
        for part in set(map(part_of, litter)) - needed:
            store.files.remove_empty(part)
    for folder in ("", "work/", f"{REPORTS}/"):
        erase(store, [folder + name for name in store.files.names(folder) if DRAFT.fullmatch(name)])

    tidy = fingerprint({name: sorted(ids) for name, ids in tags.items()})
    if state.tidied != tidy:
        for name, releases in tags.items():
            with suppress(StoreReadError), reading(name):  # a damaged table goes when its last release does
                _drop_old_versions(writer, name, releases)
        state.tidied = tidy
        writer.save()
    writer.record_checksums()


def sound_releases(writer: Writer, ids: Iterable[str]) -> list[Release]:
    return list(filter(writer.is_sound, readable_releases(writer.store, ids)))


def erase(store: Store, names: Collection[str]) -> None:
    if names:
        confirm_held(store)
        store.files.remove(names)


def _drop_old_versions(writer: Writer, name: str, releases: set[str]) -> None:
    table = writer.store.database.open_table(name)
    for tag in set(table.tags.list()) - releases:
        confirm_held(writer.store)
        table.tags.delete(tag)
    if not table.list_indices():  # else they wait for the index's next refresh
        drop_untagged_versions(writer.store, table, _NO_COMPACTION)
