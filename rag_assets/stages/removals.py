"""Stops a run that would take most of the documents out of the index, as an unmounted share would make it."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from rag_assets.parsing.formats import format_of
from rag_assets.settings import BuildSettings
from rag_assets.sources.combined import has_no_document, list_sources
from rag_assets.sources.contract import Listed, scheme_of
from rag_assets.sources.scan import hash_file
from rag_assets.writing.state import read_state
from rag_assets.writing.writer import Writer
from rag_runtime.errors import RagError, StoreReadError
from rag_runtime.file_names import printable
from rag_runtime.store.manifest import Contents, Release
from rag_runtime.store.reader import Store

COMPARED = ["document", "sha256", "failure"]
ORDINARY_LOSS = 2  # documents, which in a small folder may be most of them
FAILURES_SHOWN = 5


def checked_listing(store: Store, served: Release | None, settings: BuildSettings, *, replace: bool) -> Listed:
    """Lists the sources, and raises if they are empty or are not the store's own."""
    before = served.contents if served else None
    state = read_state(store)
    known = {*(before.sources.items() if before else ()), *(state.listing.sources.items() if state.listing else ())}
    listed = list_sources(
        settings.locations,
        str(store),
        follow_links=settings.follow_links,
        may_be_away=[name for name, _ in settings.named_sources.items() & known],
        last=before.access if before and state.access is None else state.access,
    )
    if before and before.indexed and has_no_document(listed) and not replace:
        raise RagError(
            f"The documents folder {settings.docs} is empty of documents. "
            "If its drive is mounted and the index should be emptied, pass --replace."
        )
    if not (served or listed.files or listed.skipped or listed.inaccessible):
        raise RagError(f"The documents folder {settings.docs} is empty. Put files in it.")
    is_another = before and not settings.sources and before.folder != settings.docs
    if before and is_another and not (replace or _has_moved(store, before, settings.docs, listed)):
        raise RagError(
            f"The store {store} indexes {before.folder}, not {settings.docs}. Name another store with --store, "
            "list both to index both, or pass --replace to drop its documents for these."
        )
    return listed


def require_few_removals(writer: Writer, settings: BuildSettings, rows: pa.Table) -> None:
    """Raises if these rows for the documents table lose too much of what is served."""
    rows = rows.select(COMPARED)
    indexed, served = _indexed(rows), writer.served.contents.indexed if writer.served else None
    if not len(indexed) and served != 0:
        places = ", ".join(settings.locations.values())
        loss = f", so this run would remove {served:,} of {served:,} documents" if served else ""
        raise RagError(
            f"None of the {len(rows):,} files in {places} can be indexed{loss}. Nothing was published. "
            f"Mend them, or pass --replace to publish an empty index.{_failures(rows)}"
        )
    held, gone = _held_and_gone(writer, indexed)
    names = writer.served.contents.sources.keys() - settings.named_sources.keys() if writer.served else ()
    lost = [name for name in gone if name.partition("/")[0] not in names]  # a source goes only if it was told to
    served = served and served - (len(gone) - len(lost))
    count = max(len(lost), (served or 0) - len(indexed))  # which is all there is to go by if the table is damaged
    if writer.served and writer.served.contents.sources:  # a small source must not hide behind a large one
        sizes, losses = (Counter(name.partition("/")[0] for name in part) for part in (held, lost))
        for source in (source for source in losses if losses[source] > max(ORDINARY_LOSS, sizes[source] / 2)):
            count, served, lost = losses[source], sizes[source], [one for one in lost if one.startswith(f"{source}/")]
            break
    if served and count > max(ORDINARY_LOSS, served / 2):
        folders = Counter(name.partition("/")[0] for name in lost if "/" in name).most_common(1)
        where = "".join(f", {held:,} of them in {printable(name)}/" for name, held in folders)
        raise RagError(
            f"This run would remove {count:,} of {served:,} documents{where}. Nothing was published. "
            "Check that every drive is mounted. If they should go, run `rag index --replace`."
            f"{_failures(rows.filter(pc.field('document').isin(pa.array(lost, pa.string()))))}"
        )


def _held_and_gone(writer: Writer, indexed: pa.Table) -> tuple[list[str], list[str]]:
    """Returns the served documents, and those that would go. One that was renamed or edited does not."""
    with suppress(StoreReadError):  # which this run repairs
        if ref := writer.served_table("documents"):
            held = _indexed(writer.store.read(ref, COMPARED))
            is_kept = pc.field("document").isin(indexed["document"]) | pc.field("sha256").isin(indexed["sha256"])
            return held["document"].to_pylist(), held.filter(~is_kept)["document"].to_pylist()
    return [], []


def _indexed(rows: pa.Table) -> pa.Table:
    return rows.filter(pc.field("failure").is_null())


def _failures(rows: pa.Table) -> str:
    failed = rows.filter(pc.field("failure").is_valid()).sort_by("document").slice(0, FAILURES_SHOWN).to_pylist()
    return "".join(f"\n  {printable(row['document'])}: {row['failure']}" for row in failed)


def _has_moved(store: Store, before: Contents, folder: str, listed: Listed) -> bool:
    """Returns whether the old folder is gone, and most of what was indexed from it is in this one."""
    if scheme_of(before.folder) or Path(before.folder).exists():
        return False
    indexed = set(store.read(before.documents, ["sha256"])["sha256"].drop_null().to_pylist())
    present = set()
    for name in filter(format_of, listed.files):
        with suppress(OSError):
            present.add(hash_file(Path(folder, name)))
    return 2 * len(indexed & present) > len(indexed)
