"""The `parsed_documents` stage: makes the documents table list the sources as they are now."""

import json
import os
import time
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rag_assets import progress
from rag_assets.fingerprints import LISTING_VERSION, fingerprint, row_id
from rag_assets.parsing.formats import format_of
from rag_assets.settings import BuildSettings
from rag_assets.sources.contract import Listed
from rag_assets.sources.fetching import Files, files_of
from rag_assets.sources.permissions import limit_readers
from rag_assets.sources.scan import Hashes, Scan, scan
from rag_assets.stages.access import settle_access
from rag_assets.stages.document_rows import document_rows
from rag_assets.stages.parsed import ParsedContents, is_due, is_final, parser_fingerprints
from rag_assets.stages.removals import COMPARED, checked_listing, require_few_removals
from rag_assets.stages.upstream import Work
from rag_assets.workers.contract import Workers
from rag_assets.writing.damage import find_damage
from rag_assets.writing.locks.holding import require_held
from rag_assets.writing.state import Listing
from rag_assets.writing.writer import Writer
from rag_runtime.errors import StoreReadError
from rag_runtime.store.reader import Store
from rag_runtime.store.schemas import DOCUMENTS

HASHES = "work/hashes.json"
ACCESS_RETRY_SECONDS = 300  # for the schedule and the sensor, to which an I/O error looks like no change


def update_documents(
    writer: Writer, settings: BuildSettings, workers: Workers, *, rebuild: bool = False, replace: bool = False
) -> Work:
    """Lists each file in the folder, with its text and structure or the reason why it is not indexed."""
    if rebuild:  # so that no earlier release is kept with damage that only reading shows
        writer.damaged = find_damage(writer.store, writer.checksums, writer.state, read_all=True)
        writer.checksums.save()
    for reason in writer.damaged.values():
        progress.note(f"{reason} What needs it is made again.")
    with files_of(settings.locations) as files:
        return _update(writer, settings, workers, files, rebuild=rebuild, replace=replace)


def _update(
    writer: Writer, settings: BuildSettings, workers: Workers, files: Files, *, rebuild: bool, replace: bool
) -> Work:
    found = _scanned(writer, settings, files, rebuild=rebuild, replace=replace)
    scan_ids, listing, ref = _scan_ids(settings, found), writer.state.listing, writer.current("documents")
    if ref and listing and not rebuild and _is_current(writer, found, scan_ids, workers.parse_timeout):
        if not (replace or (writer.served and writer.served.contents.snapshot == ref.fingerprint)):  # after a rollback
            require_few_removals(writer, settings, writer.store.read(ref, COMPARED))
        listing.folder, listing.sources, listing.signature = settings.docs, settings.named_sources, found.signature
        if found.access or writer.state.access:
            settle_access(writer, found.access, writer.store.read(ref, ["document", "warnings"]))
        writer.save()
        return Work(ref)

    previous = _previous_rows(writer)
    writer.state.listing = None
    writer.save()
    contents = ParsedContents(writer, settings, workers, files, rebuild=rebuild)
    settled = previous.slice(0, 0) if rebuild else _settled(previous, scan_ids, contents)
    for name in settled["document"].to_pylist():
        del found.files[name]
    for name, reason in contents.parse_missing(found.files).items():
        del found.files[name], scan_ids[name]
        found.inaccessible[name] = reason
    others = previous.filter(~pc.field("id").isin(settled["id"])).to_pylist()
    changed = document_rows(found, scan_ids, contents, {row["document"]: row for row in others})
    rows = pa.concat_tables([settled, pa.Table.from_pylist(changed, DOCUMENTS)])

    if not replace:
        require_few_removals(writer, settings, rows)
    table, ids = writer.edit("documents", DOCUMENTS, fresh=rebuild), rows["id"].to_numpy()
    new = rows.filter(~table.present_ids().holds(ids))
    table.append(new)
    table.keep_only(ids)
    in_use = [contents.rows[parsed_id] for parsed_id in rows["parsed_id"].drop_null().unique().to_pylist()]
    contents.table.keep_only([row["id"] for row in in_use])
    snapshot = fingerprint(np.sort(ids).tolist())
    contents.table.finish(snapshot)
    ref = table.finish(snapshot)
    retries = [row["retry_at"] for row in in_use] + [time.time() + ACCESS_RETRY_SECONDS] * bool(found.inaccessible)
    settle_access(writer, found.access, rows)
    writer.state.listing = Listing(
        folder=settings.docs,
        sources=settings.named_sources,
        scanned=_scan_fingerprint(found, scan_ids),
        signature=found.signature,
        retry_at=min(filter(None, retries), default=None),
        awaits=sorted({need for row in in_use for need in row["awaits"]}),
        indexed=rows["failure"].null_count,
        failed=len(rows) - rows["failure"].null_count,
        warned=np.count_nonzero(pc.list_value_length(rows["warnings"])),
    )
    writer.save()
    return Work(ref, len(new), parsed=contents.files_parsed)


def listing_is_current(writer: Writer, settings: BuildSettings, parse_timeout: float, *, replace: bool) -> bool:
    with files_of(settings.locations) as files:
        found = _scanned(writer, settings, files, rebuild=False, replace=replace)
    return _is_current(writer, found, _scan_ids(settings, found), parse_timeout)


def _scanned(writer: Writer, settings: BuildSettings, files: Files, *, rebuild: bool, replace: bool) -> Scan:
    store = writer.store
    listed = checked_listing(store, writer.served, settings, replace=replace)
    limit_readers(store, listed.barriers, settings.share_with)  # before any name or text is written
    remembered = {} if rebuild else remembered_hashes(store, listed, files)
    found = scan(listed, remembered, files)
    if found.hashes != remembered:
        require_held(store)
        store.files.write(HASHES, json.dumps(found.hashes).encode())
    return found


def remembered_hashes(store: Store, listed: Listed, files: Files) -> Hashes:
    try:
        hashes: Hashes = json.loads(store.files.read(HASHES) or "{}")
    except ValueError:
        return {}
    if os.name == "posix":
        return hashes
    # Windows has no change time, so there a local file's stamp proves nothing.
    return {name: value for name, value in hashes.items() if name in listed.files and files.is_remote(name)}


def _is_current(writer: Writer, found: Scan, scan_ids: dict[str, int], parse_timeout: float) -> bool:
    listing = writer.state.listing
    if listing is None or not writer.current("parsed") or is_due(parse_timeout, listing.retry_at, listing.awaits):
        return False
    return listing.scanned == _scan_fingerprint(found, scan_ids)


def _scan_ids(settings: BuildSettings, found: Scan) -> dict[str, int]:
    parsers = parser_fingerprints(settings)
    return {
        name: row_id(LISTING_VERSION, parsers[kind.name], name, file.sha256, file.fields, file.warnings)
        for name, file in found.files.items()
        if (kind := format_of(name))
    }


def _scan_fingerprint(found: Scan, scan_ids: dict[str, int]) -> str:
    return fingerprint(sorted(scan_ids.values()), found.skipped, found.inaccessible)


def _previous_rows(writer: Writer) -> pa.Table:
    sources = [writer.current("documents"), writer.served_table("documents")]
    for ref in filter(None, sources):
        with suppress(StoreReadError):
            return writer.store.read(ref, DOCUMENTS.names).cast(DOCUMENTS)
    return DOCUMENTS.empty_table()


def _settled(previous: pa.Table, scan_ids: dict[str, int], contents: ParsedContents) -> pa.Table:
    """Returns the rows that would come out the same, so that the work follows the files that changed."""
    rows = previous.filter(pc.field("scan_id").isin(pa.array(scan_ids.values(), pa.int64())))
    parsed = (contents.rows.get(parsed_id) for parsed_id in rows["parsed_id"].to_pylist())
    same = [
        row is not None and is_final(row) and row["digest"] == digest
        for row, digest in zip(parsed, rows["digest"].to_pylist(), strict=True)
    ]
    return rows.filter(pa.array(same, pa.bool_()))
