"""Leaves nothing in a store but what the served release needs."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.filesize import decimal

from rag_assets.parsing.result_cache import CACHE, cached_result
from rag_assets.parsing.scratch import erase_abandoned_scratch
from rag_assets.parsing.vision import CACHE_KIND, MARK, is_decoration
from rag_assets.releases.cleanup import clean_up, erase
from rag_assets.releases.publish import write_candidate
from rag_assets.stages.documents import HASHES
from rag_assets.stages.search_indexes import index_terms, index_vectors
from rag_assets.writing.full_disk import RESERVE, is_full_disk, unless_full
from rag_assets.writing.locks.holding import confirm_held
from rag_assets.writing.own_files import manifest_name, own_files, table_folder
from rag_assets.writing.recovery import EVALUATION_ROLES, move_pointer
from rag_assets.writing.writer import Writer
from rag_runtime.errors import RagError
from rag_runtime.store.manifest import ChunkerTables, Release, TableRef
from rag_runtime.store.reader import RELEASES, Store

COPIED_AT_ONCE = {"parsed": 64}
ROWS_AT_ONCE = 32_768
ROOM_FOR_ALL = 2  # times the tables' size, which leaves room to compact the copies
_DISTANCES = "sentence_distances"


def prune(writer: Writer, erase_reports: Callable[[Store], None], erase_results: Callable[[Writer], None]) -> Release:
    """Frees what it can by deleting, and then copies the live rows, since a deleted row stays in its file.

    The two functions erase what an evaluation holds of removed documents. The first must need no room.
    """
    store = writer.store
    release = store.release(store.published().current)
    if not writer.is_sound(release):  # its copy would pass for sound, with no earlier release left
        raise RagError("The served release is damaged. Run `rag index`, which mends it, and then prune.")
    confirm_held(store)
    erase_reports(store)
    _erase_all_else(writer, release)
    tables = {role: ref for role, ref in release.contents.tables().items() if "vocabulary" not in role}
    sizes = {role: store.files.size(table_folder(ref.name)) for role, ref in tables.items()}
    groups = [list(tables)]
    if store.folder and shutil.disk_usage(store.folder).free < ROOM_FOR_ALL * sum(sizes.values()):
        groups = [[role] for role in sorted(tables, key=sizes.__getitem__) if _has_dead_rows(store, tables[role])]
    for roles in groups:
        with _needing_room(writer, sum(sizes[role] for role in roles)):
            release = _rewritten(writer, release, roles)
    others = [role for role in (*EVALUATION_ROLES, _DISTANCES) if role in writer.state.tables]
    with _needing_room(writer, sum(store.files.size(table_folder(writer.state.tables[one].name)) for one in others)):
        erase_results(writer)
        for role in others:
            if ref := writer.current(role):
                _copy(writer, role, ref)
        clean_up(writer)
    return release


def _erase_all_else(writer: Writer, served: Release) -> None:
    """Needs no room on the disk, because it deletes before it writes."""
    store, state, contents = writer.store, writer.state, served.contents
    paid_for = _descriptions_in_use(store, contents.parsed)
    erase_abandoned_scratch()
    erase(store, [RESERVE, HASHES, *own_files(store, CACHE).keys() - paid_for])
    erase(store, own_files(store, RELEASES).keys() - {manifest_name(served.id)})

    is_in_step = {role: bool(writer.current(role, contents.snapshot)) for role in ("documents", _DISTANCES)}
    names = {ref.name for ref in contents.tables().values()}
    roles = {*EVALUATION_ROLES, *[_DISTANCES] * all(is_in_step.values())}
    state.tables = {role: table for role, table in state.tables.items() if role in roles or table.name in names}
    state.listing = state.listing if is_in_step["documents"] else None
    state.models, state.candidate, state.tidied = contents.models(), None, ""
    with unless_full():
        writer.save()
    with unless_full():
        clean_up(writer)
    with _needing_room(writer, 0):
        writer.save()
        if (pointer := store.published()).history != [served.id]:
            move_pointer(store, pointer.keeping([served.id]))


def _descriptions_in_use(store: Store, parsed: TableRef) -> set[str]:
    """Returns the cached descriptions of figures that a served document holds, and those that say nothing."""
    cached = {name: cached_result(store.files, name) for name in own_files(store, f"{CACHE}/{CACHE_KIND}")}
    if not cached:
        return set()
    held = {
        row["text"][block["start"] : block["end"]].removeprefix(f"{MARK} ")
        for batch in store.batches(parsed, ["text", "blocks"], COPIED_AT_ONCE["parsed"])
        for row in batch.to_pylist()
        for block in row["blocks"]
        if block["kind"] == "generated"
    }
    return {name for name, text in cached.items() if text and (text in held or is_decoration(text))}


def _has_dead_rows(store: Store, ref: TableRef) -> bool:
    """Returns whether its files may hold other rows than the release's: deleted ones, or other versions'."""
    table = store.database.open_table(ref.name)
    return bool(ref.index or len(table.list_versions()) > 1 or table.stats()["num_deleted_rows"])


def _rewritten(writer: Writer, served: Release, roles: list[str]) -> Release:
    """Publishes the same contents with those tables copied, and erases the originals."""
    contents = served.contents
    refs = contents.tables()
    refs |= {role: _copy(writer, role, refs[role]) for role in roles}
    for name in (name for name, tables in contents.chunkers.items() if tables.vocabulary):
        dense, sparse, vocabulary = (f"{stage}_{name}" for stage in ("dense", "sparse", "vocabulary"))
        if dense in roles:
            refs[dense] = index_vectors(writer, name, is_large=True)
        if sparse in roles:
            refs[sparse] = index_terms(writer, name, is_large=True)  # counts the terms again, of live rows only
            refs[vocabulary] = writer.reopen(vocabulary).now(refs[sparse].fingerprint)
    chunkers = {
        name: ChunkerTables.model_validate({stage: refs[f"{stage}_{name}"] for stage, ref in tables if ref})
        for name, tables in contents.chunkers.items()
    }
    changes = {"documents": refs["documents"], "parsed": refs["parsed"], "chunkers": chunkers}
    release = write_candidate(writer, contents.model_copy(update=changes))
    alone = {"current": release.id, "history": [release.id], "replaced": {}}
    move_pointer(writer.store, writer.store.published().model_copy(update=alone))
    clean_up(writer)
    return release


@contextmanager
def _needing_room(writer: Writer, size: int) -> Iterator[None]:
    """If the disk fills, it takes back the unfinished copy and says how far the pruning got."""
    try:
        yield
    except Exception as error:
        if not is_full_disk(error):
            raise
        with unless_full():
            clean_up(writer)
        raise RagError(
            "The earlier releases are erased, but the disk is full, so the served tables may still hold text of "
            f"removed documents. Free about {decimal(size + 10**6)} more, and run `rag prune` again."
        ) from error


def _copy(writer: Writer, role: str, ref: TableRef) -> TableRef:
    return writer.copy(role, ref, COPIED_AT_ONCE.get(role, ROWS_AT_ONCE))
