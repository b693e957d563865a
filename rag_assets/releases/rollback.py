"""Serves an earlier release again, with its settings."""

from contextlib import suppress
from pathlib import Path

from rag_assets.releases.narrowing import access_after_rollback
from rag_assets.releases.publish import write_candidate
from rag_assets.writing.damage import readable_releases
from rag_assets.writing.recovery import move_pointer
from rag_assets.writing.writer import Writer
from rag_runtime.errors import RagError, StoreReadError
from rag_runtime.store.manifest import Abandoned, Access, Pointer, Release
from rag_runtime.store.reader import Store


def rollback_target(store: Store, release_id: str | None) -> Release:
    """Returns the named release, or the one that the served one replaced."""
    pointer = store.published()
    if release_id is None:
        older = pointer.history[pointer.history.index(pointer.current) + 1 :]
        if not older:
            raise RagError("There is no earlier release to go back to. `rag status` lists those kept.")
        release_id = pointer.replaced.get(pointer.current, older[0])
    if release_id not in pointer.history:
        raise RagError(f"The store keeps no release {release_id!r}. It has {', '.join(pointer.history)}.")
    return store.release(release_id)


def returning_documents(store: Store, target: Release) -> list[str]:
    """Returns the documents that a rollback would bring back after they were removed."""

    def indexed(release: Release) -> set[str]:
        rows = store.read(release.contents.documents, ["document", "failure"]).to_pylist()
        return {row["document"] for row in rows if row["failure"] is None}

    returning = indexed(target)
    try:
        return sorted(returning - indexed(store.release(store.published().current)))
    except StoreReadError:  # the served release is damaged, so the folder must tell
        return sorted(name for name in returning if not Path(*target.contents.origin(name)).exists())


def roll_back(writer: Writer, target: Release) -> Release:
    """Serves the target or, if the rules have changed since, a release like it that keeps to them."""
    store = writer.store
    pointer = store.published()
    if not writer.is_sound(target):
        raise RagError(f"Release {target.id} is damaged, so it cannot be served. `rag status --check` says where.")
    rollback_target(store, target.id)  # a run may have removed it while the user was being asked
    left = None
    with suppress(StoreReadError):
        if target.id != pointer.history[0]:
            newest = store.release(pointer.history[0]).contents
            left = Abandoned(snapshot=newest.snapshot, settings=newest.settings, access=newest.access)
    if (access := _access_for(writer, pointer, target)) != target.contents.access:
        stand_in = write_candidate(writer, target.contents.model_copy(update={"access": access}), target.created)
        renamed = {target.id: stand_in.id}
        history = [renamed.get(one, one) for one in pointer.history]
        replaced = {renamed.get(new, new): renamed.get(old, old) for new, old in pointer.replaced.items()}
        pointer, target = pointer.model_copy(update={"history": history, "replaced": replaced}), stand_in
    move_pointer(store, pointer.model_copy(update={"current": target.id, "rolled_back_from": left}))
    return target


def _access_for(writer: Writer, pointer: Pointer, target: Release) -> Access:
    ids = pointer.history[: pointer.history.index(target.id)]
    later = readable_releases(writer.store, ids)
    if pointer.format > 1 and ids[:1] != [release.id for release in later[:1]]:
        raise RagError("The newest release is damaged, so its rules are not known. Run `rag index --rebuild` instead.")
    return access_after_rollback(writer.store, target.contents, [release.contents for release in later])
