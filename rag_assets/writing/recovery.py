"""Makes up for a pointer or for writer's notes that are lost or damaged, from what the store still holds."""

from contextlib import suppress

from rag_assets import progress
from rag_assets.writing.damage import readable_releases
from rag_assets.writing.full_disk import unless_full
from rag_assets.writing.locks.holding import write_record
from rag_assets.writing.own_files import MANIFEST, own_files, part_of, table_name
from rag_assets.writing.state import WorkState, WorkTable, saved_state
from rag_runtime.errors import StoreReadError
from rag_runtime.store.manifest import Pointer, Release, TableRef
from rag_runtime.store.reader import POINTER, POINTER_COPY, RELEASES, TABLES, Store, reading

# No release names these, and nothing in the documents can make them again.
EVALUATION_ROLES = ("questions", "retrieval_scores", "answers", "answer_scores")


def move_pointer(store: Store, pointer: Pointer) -> None:
    """Gives the pointer its release's format at least, so that an older version refuses what it would misread."""
    newest = max([pointer.format, *(release.format for release in readable_releases(store, [pointer.current]))])
    data = pointer.model_copy(update={"format": newest}).model_dump_json(indent=1).encode()
    write_record(store, POINTER, data)
    with unless_full():
        store.files.write(POINTER_COPY, data)


def has_pointer(store: Store) -> bool:
    return _read_pointer(store, POINTER) is not None


def last_served(store: Store) -> Release | None:
    """Returns the served release, or the one that the next writer will serve again."""
    pointer = _read_pointer(store, POINTER) or _lost_pointer(store)
    return store.release(pointer.current) if pointer else None


def restore_pointer(store: Store) -> None:
    """Call it under the lock, before any clean-up takes the kept releases for litter."""
    if not has_pointer(store) and (pointer := _lost_pointer(store)):
        move_pointer(store, pointer)
        progress.note(f"{POINTER} was missing or damaged. It is restored, with release {pointer.current} served.")


def recovered_state(store: Store) -> WorkState:
    """Returns the writer's notes or, if they are lost, new ones that name the question set and its results.

    The other tables need no note, since the next run takes their rows from the served release.
    """
    if state := saved_state(store):
        return state
    names = {table_name(part_of(name)) for name in own_files(store, TABLES)}
    state = WorkState()
    for role in EVALUATION_ROLES:
        if found := [name for name in names if name.rpartition("_")[0] == role]:
            state.tables[role] = _newest_table(store, found)
    return state


def _read_pointer(store: Store, name: str) -> Pointer | None:
    with suppress(StoreReadError):
        return store.record(name, Pointer)
    return None


def _lost_pointer(store: Store) -> Pointer | None:
    """Rebuilds the pointer from its copy, which knows of a rollback, or else with the newest release served."""
    copy, state = _read_pointer(store, POINTER_COPY), saved_state(store)
    if state and state.candidate and not (state.last_run or copy):  # it has only been evaluated
        return None
    ids = {found[1] for name in own_files(store, RELEASES) if (found := MANIFEST.fullmatch(name))}
    releases = readable_releases(store, ids - {state.candidate if state else None})
    history = [release.id for release in sorted(releases, key=lambda release: release.created, reverse=True)]
    if copy and copy.current in history:
        return copy.model_copy(update={"history": history}).keeping(history)
    return Pointer(current=history[0], history=history) if history else None


def _newest_table(store: Store, names: list[str]) -> WorkTable:
    """Returns the newest. If none can be read it is unfinished, so the gate knows that there was a question set."""
    dated = []
    for name in names:
        with suppress(StoreReadError), reading(name):
            table = store.database.open_table(name)
            ref = TableRef(name=name, version=table.version, rows=table.count_rows(), fingerprint="")
            dated.append((table.list_versions()[-1]["timestamp"], WorkTable(name=name, finished=ref)))
    return max(dated, key=lambda pair: pair[0])[1] if dated else WorkTable(name=names[0])
