"""Stops a run that would take most of the documents out of the index, as an unmounted share would make it."""

from collections import Counter
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from rag_assets.indexing.build import Build
from rag_assets.indexing.writer import Writer
from rag_runtime.errors import RagError, StoreReadError
from rag_runtime.file_names import printable

COMPARED = ["document", "sha256", "failure"]
ORDINARY_LOSS = 2  # documents, which in a small folder may be most of them
FAILURES_SHOWN = 5


def require_consent(build: Build, writer: Writer, rows: pa.Table) -> None:
    """Raises unless `--replace` was given, if these rows for the documents table lose too much of what is served."""
    if build.request.replace:
        return
    rows = rows.select(COMPARED)
    indexed, served = _indexed(rows), build.served.contents.indexed if build.served else None
    if not len(indexed) and served != 0:
        loss = f", so this run would remove {served:,} of {served:,} documents" if served else ""
        raise RagError(
            f"None of the {len(rows):,} files in {build.folder} can be indexed{loss}. Nothing was published. "
            f"Mend them, or pass --replace to publish an empty index.{_failures(rows)}"
        )
    lost = _lost(build, writer, indexed)
    count = max(len(lost), (served or 0) - len(indexed))  # which is all there is to go by if the table is damaged
    if served and count > max(ORDINARY_LOSS, served / 2):
        folders = Counter(name.partition("/")[0] for name in lost if "/" in name).most_common(1)
        where = "".join(f", {held:,} of them in {printable(folder)}/" for folder, held in folders)
        raise RagError(
            f"This run would remove {count:,} of {served:,} documents{where}. Nothing was published. "
            "Check that every drive is mounted. If they should go, run `rag index --replace`."
            f"{_failures(rows.filter(pc.field('document').isin(pa.array(lost, pa.string()))))}"
        )


def _lost(build: Build, writer: Writer, indexed: pa.Table) -> list[str]:
    """A file that was renamed or edited is not lost."""
    with suppress(StoreReadError):  # which this run repairs
        if ref := writer.served_table(build.served, "documents"):
            is_kept = pc.field("document").isin(indexed["document"]) | pc.field("sha256").isin(indexed["sha256"])
            return list(_indexed(build.store.read(ref, COMPARED)).filter(~is_kept)["document"].to_pylist())
    return []


def _indexed(rows: pa.Table) -> pa.Table:
    return rows.filter(pc.field("failure").is_null())


def _failures(rows: pa.Table) -> str:
    failed = rows.filter(pc.field("failure").is_valid()).sort_by("document").slice(0, FAILURES_SHOWN).to_pylist()
    return "".join(f"\n  {printable(row['document'])}: {row['failure']}" for row in failed)
