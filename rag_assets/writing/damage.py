"""Finds the tables, models and manifests of a store that are no longer as they were written."""

from collections.abc import Iterable
from contextlib import suppress

from rag_assets.fingerprints import model_fingerprint
from rag_assets.writing.checksums import Checksums
from rag_assets.writing.own_files import manifest_name, model_folder, part_of, table_folder, table_name
from rag_assets.writing.state import WorkState
from rag_runtime.errors import StoreReadError
from rag_runtime.store.manifest import ModelCard, Release
from rag_runtime.store.reader import Store, reading

ROWS_AT_ONCE = 256


def find_damage(store: Store, checksums: Checksums, state: WorkState, *, read_all: bool = False) -> dict[str, str]:
    """Returns a sentence for each damaged part that a kept release or the next run needs.

    Unless `read_all` is set, it reads only the files that have been touched since their checksums were taken.
    """
    altered, missing = checksums.mismatches(read_all=read_all)
    read_all |= not checksums.known  # or damage that is already there would be recorded as sound
    if not (altered or missing or read_all):
        return {}
    pointer = store.pointer()
    kept = [*(pointer.history if pointer else []), *filter(None, [state.candidate])]
    releases = readable_releases(store, kept)
    cards = {model_folder(card): card for one in releases for card in one.contents.models().values()}
    cards |= {model_folder(card): card for card in state.models.values()}
    versions = _versions_in_use(releases, state)

    found = {part_of(name): f"{name} is missing." for name in missing if part_of(name) not in versions}
    found |= {part_of(name): f"{name} is altered." for name in altered}
    # LanceDB deletes the files of old versions, and a crash can keep that from being noted. So reading must tell.
    for folder in versions.keys() - found.keys():
        gone = [name for name in missing if part_of(name) == folder]
        if (gone or read_all) and not all(_is_whole(store, folder, version, gone) for version in versions[folder]):
            found[folder] = f"{gone[0]} is missing." if gone else f"{folder} cannot be read."
    for folder, card in cards.items():
        is_unchecked = card.files and folder not in found and f"{folder}/{card.files[0]}" not in checksums.known
        if is_unchecked and not _is_itself(store, card):
            found[folder] = f"{folder} is altered."
    needed = {*map(manifest_name, kept), *cards, *versions}
    return {part: reason for part, reason in sorted(found.items()) if part in needed}


def readable_releases(store: Store, ids: Iterable[str]) -> list[Release]:
    releases = []
    for release_id in ids:
        with suppress(StoreReadError):
            releases.append(store.release(release_id))
    return releases


def release_parts(release: Release) -> set[str]:
    """Returns the names of the release's manifest and of the folders of its tables and models."""
    tables = (table_folder(ref.name) for ref in release.contents.tables().values())
    return {manifest_name(release.id), *tables, *map(model_folder, release.contents.models().values())}


def _versions_in_use(releases: list[Release], state: WorkState) -> dict[str, set[int | None]]:
    """Returns each table's versions in use. None stands for the latest, which the next update goes on from."""
    versions: dict[str, set[int | None]] = {table_folder(table.name): {None} for table in state.tables.values()}
    for release in releases:
        for ref in release.contents.tables().values():
            versions.setdefault(table_folder(ref.name), set()).add(ref.version)
    return versions


def _is_whole(store: Store, folder: str, version: int | None, gone: list[str]) -> bool:
    """Returns whether every row of that version can be read, and no index of it has lost a file."""
    try:
        with reading(folder):
            table = store.database.open_table(table_name(folder), version=version)
            for _ in table.search().to_batches(ROWS_AT_ONCE):
                pass
            return not any(f"/{index.index_uuid}/" in name for index in table.list_indices() for name in gone)
    except StoreReadError:
        return False


def _is_itself(store: Store, card: ModelCard) -> bool:
    """Returns whether the model's files still give the fingerprint that it is named by."""
    digests = [store.files.sha256(f"{model_folder(card)}/{name}") for name in card.files]
    return model_fingerprint(card, digests) == card.fingerprint
