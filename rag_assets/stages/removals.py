"""Stops a run that would take most of the documents out of the index, as an unmounted share would make it."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from rag_assets.parsing.formats import format_of
from rag_assets.settings import BuildSettings
from rag_assets.sources.folder import Folder, list_folder
from rag_assets.sources.scan import hash_file
from rag_assets.writing.writer import Writer
from rag_runtime.errors import RagError, StoreReadError
from rag_runtime.file_names import printable
from rag_runtime.store.manifest import Release
from rag_runtime.store.reader import Store

COMPARED = ["document", "sha256", "failure"]
ORDINARY_LOSS = 2  # documents, which in a small folder may be most of them
FAILURES_SHOWN = 5


def checked_folder(store: Store, served: Release | None, settings: BuildSettings, *, replace: bool) -> Folder:
    """Lists the documents folder, and raises if it is empty or is not the store's own."""
    folder = list_folder(Path(settings.docs), store=store.folder, follow_links=settings.follow_links)
    if served and served.contents.indexed and folder.is_empty() and not replace:
        raise RagError(
            f"The documents folder {folder.root} is empty of documents. "
            "If its drive is mounted and the index should be emptied, pass --replace."
        )
    if not (served or folder.files or folder.skipped or folder.inaccessible):
        raise RagError(f"The documents folder {folder.root} is empty. Put files in it.")
    if served and served.contents.folder != settings.docs and not (replace or _has_moved(store, served, folder)):
        raise RagError(
            f"The store {store} indexes {served.contents.folder}, not {folder.root}. "
            "Name another store with --store, or pass --replace to drop its documents for these."
        )
    return folder


def require_few_removals(writer: Writer, folder: str, rows: pa.Table) -> None:
    """Raises if these rows for the documents table lose too much of what is served."""
    rows = rows.select(COMPARED)
    indexed, served = _indexed(rows), writer.served.contents.indexed if writer.served else None
    if not len(indexed) and served != 0:
        loss = f", so this run would remove {served:,} of {served:,} documents" if served else ""
        raise RagError(
            f"None of the {len(rows):,} files in {folder} can be indexed{loss}. Nothing was published. "
            f"Mend them, or pass --replace to publish an empty index.{_failures(rows)}"
        )
    lost = _lost(writer, indexed)
    count = max(len(lost), (served or 0) - len(indexed))  # which is all there is to go by if the table is damaged
    if served and count > max(ORDINARY_LOSS, served / 2):
        folders = Counter(name.partition("/")[0] for name in lost if "/" in name).most_common(1)
        where = "".join(f", {held:,} of them in {printable(name)}/" for name, held in folders)
        raise RagError(
            f"This run would remove {count:,} of {served:,} documents{where}. Nothing was published. "
            "Check that every drive is mounted. If they should go, run `rag index --replace`."
            f"{_failures(rows.filter(pc.field('document').isin(pa.array(lost, pa.string()))))}"
        )


def _lost(writer: Writer, indexed: pa.Table) -> list[str]:
    """Returns the served documents that would go. One that was renamed or edited does not."""
    with suppress(StoreReadError):  # which this run repairs
        if ref := writer.served_table("documents"):
            is_kept = pc.field("document").isin(indexed["document"]) | pc.field("sha256").isin(indexed["sha256"])
            return list(_indexed(writer.store.read(ref, COMPARED)).filter(~is_kept)["document"].to_pylist())
    return []


def _indexed(rows: pa.Table) -> pa.Table:
    return rows.filter(pc.field("failure").is_null())


def _failures(rows: pa.Table) -> str:
    failed = rows.filter(pc.field("failure").is_valid()).sort_by("document").slice(0, FAILURES_SHOWN).to_pylist()
    return "".join(f"\n  {printable(row['document'])}: {row['failure']}" for row in failed)


def _has_moved(store: Store, served: Release, folder: Folder) -> bool:
    """Returns whether the old folder is gone, and most of what was indexed from it is in this one."""
    if Path(served.contents.folder).exists():
        return False
    indexed = set(store.read(served.contents.documents, ["sha256"])["sha256"].drop_null().to_pylist())
    present = set()
    for name in filter(format_of, folder.files):
        with suppress(OSError):
            present.add(hash_file(folder.root / name))
    return 2 * len(indexed & present) > len(indexed)
