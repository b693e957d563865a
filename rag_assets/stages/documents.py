"""The `parsed_documents` stage: makes the documents table list the folder as it is now."""

import json
import os
import re
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rag_assets import progress
from rag_assets.fingerprints import LISTING_VERSION, fingerprint, row_id
from rag_assets.parsing.formats import format_of
from rag_assets.settings import BuildSettings
from rag_assets.sources.permissions import limit_readers
from rag_assets.sources.scan import File, Hashes, Scan, scan
from rag_assets.stages.parsed import ParsedContents, Row, is_due, parser_fingerprints
from rag_assets.stages.removals import COMPARED, checked_folder, require_few_removals
from rag_assets.stages.upstream import Work
from rag_assets.workers.contract import Workers
from rag_assets.writing.damage import find_damage
from rag_assets.writing.locks.holding import require_held
from rag_assets.writing.state import Listing
from rag_assets.writing.writer import Writer
from rag_runtime.document import FieldValue
from rag_runtime.errors import StoreReadError
from rag_runtime.file_names import DIRECTION_CONTROLS
from rag_runtime.store.schemas import DOCUMENTS

HASHES = "work/hashes.json"
ACCESS_RETRY_SECONDS = 300  # for the schedule and the sensor, to which an I/O error looks like no change
KEPT = "Its last indexed version stays in service."


def update_documents(
    writer: Writer, settings: BuildSettings, workers: Workers, *, rebuild: bool = False, replace: bool = False
) -> Work:
    """Lists each file in the folder, with its text and structure or the reason why it is not indexed."""
    if rebuild:  # so that no earlier release is kept with damage that only reading shows
        writer.damaged = find_damage(writer.store, writer.checksums, writer.state, read_all=True)
        writer.checksums.save()
    for reason in writer.damaged.values():
        progress.note(f"{reason} What needs it is made again.")
    found = _scanned(writer, settings, rebuild=rebuild, replace=replace)
    scan_ids, listing, ref = _scan_ids(settings, found), writer.state.listing, writer.current("documents")
    if ref and listing and not rebuild and _is_current(writer, found, scan_ids, workers.parse_timeout):
        if not (replace or (writer.served and writer.served.contents.snapshot == ref.fingerprint)):  # after a rollback
            require_few_removals(writer, settings.docs, writer.store.read(ref, COMPARED))
        listing.folder, listing.signature = settings.docs, found.signature
        writer.save()
        return Work(ref)

    previous = _previous_rows(writer)
    writer.state.listing = None
    writer.save()
    contents = ParsedContents(writer, settings, workers, rebuild=rebuild)
    settled = previous.slice(0, 0) if rebuild else _settled(previous, scan_ids, contents)
    for name in settled["document"].to_pylist():
        del found.files[name]
    for name, reason in contents.parse_missing(found.files).items():
        del found.files[name], scan_ids[name]
        found.inaccessible[name] = reason
    others = previous.filter(~pc.field("id").isin(settled["id"])).to_pylist()
    changed = _rows(found, scan_ids, contents, {row["document"]: row for row in others})
    rows = pa.concat_tables([settled, pa.Table.from_pylist(changed, DOCUMENTS)])

    if not replace:
        require_few_removals(writer, settings.docs, rows)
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
    writer.state.listing = Listing(
        folder=settings.docs,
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
    found = _scanned(writer, settings, rebuild=False, replace=replace)
    return _is_current(writer, found, _scan_ids(settings, found), parse_timeout)


def _scanned(writer: Writer, settings: BuildSettings, *, rebuild: bool, replace: bool) -> Scan:
    store = writer.store
    folder = checked_folder(store, writer.served, settings, replace=replace)
    limit_readers(store, folder.barriers, settings.share_with)  # before any name or text is written
    remembered: Hashes = {}
    with suppress(ValueError):
        if os.name == "posix" and not rebuild:  # Windows has no change time, so there a stamp proves nothing
            remembered = json.loads(store.files.read(HASHES) or "{}")
    found = scan(folder, remembered)
    if found.hashes != remembered:
        require_held(store)
        store.files.write(HASHES, json.dumps(found.hashes).encode())
    return found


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
        row is not None and _is_final(row) and row["digest"] == digest
        for row, digest in zip(parsed, rows["digest"].to_pylist(), strict=True)
    ]
    return rows.filter(pa.array(same, pa.bool_()))


def _is_final(parsed: Row) -> bool:
    return parsed["retry_at"] is None and not parsed["awaits"]


def _rows(found: Scan, scan_ids: dict[str, int], contents: ParsedContents, previous: dict[str, Row]) -> list[Row]:
    rows = {name: _failure(name, reason) for name, reason in (found.skipped | found.inaccessible).items()}
    for name, file in found.files.items():
        job = contents.job(name, file)
        rows[name] = _file_row(name, file, job.format.name, contents.rows[job.id], previous.get(name))
        rows[name]["scan_id"] = scan_ids[name] if _is_final(contents.rows[job.id]) else None

    # What cannot be reached has not been deleted.
    at_risk = {
        name: reason
        for name, row in previous.items()
        if row["failure"] is None and (reason := _access_problem(name, found.inaccessible))
    }
    contents.recover(previous[name]["parsed_id"] for name in at_risk)
    for name, reason in at_risk.items():
        if previous[name]["parsed_id"] in contents.rows:
            earlier = [warning for warning in previous[name]["warnings"] if not warning.endswith(KEPT)]
            rows[name] = previous[name] | {"scan_id": None, "warnings": [*earlier, f"{reason} {KEPT}"]}
    return [row | {"id": row_id([row[column] for column in DOCUMENTS.names[1:]])} for row in rows.values()]


def _access_problem(name: str, inaccessible: dict[str, str]) -> str | None:
    if not inaccessible:
        return None
    places = [name, *(f"{parent}{slash}" for parent in PurePosixPath(name).parents for slash in ("/", ""))]
    return next((inaccessible[place] for place in places if place in inaccessible), None)


def _title_from(stem: str) -> str:
    return " ".join(re.sub(f"[{DIRECTION_CONTROLS}]", "", stem).replace("_", " ").split())


def _failure(name: str, reason: str) -> Row:
    return dict.fromkeys(DOCUMENTS.names) | {"document": name, "failure": reason, "warnings": [], "characters": 0}


def _file_row(name: str, file: File, format_name: str, parsed: Row, previous: Row | None) -> Row:
    if parsed["failure"] is not None:
        return _failure(name, parsed["failure"]) | {"sha256": file.sha256, "parsed_id": parsed["id"]}
    path = PurePosixPath(name)
    own_fields: dict[str, FieldValue] = json.loads(parsed["fields"]) | file.fields
    title = str(own_fields.pop("title", "") or parsed["title"] or _title_from(path.stem))
    modified = datetime.fromtimestamp(file.modified_ns // 10**9, UTC).date().isoformat()
    if previous and previous["sha256"] == file.sha256 and previous["metadata"]:
        modified = json.loads(previous["metadata"])["modified"]  # touching a file does not modify it
    built_in: dict[str, FieldValue] = {
        "path": name,
        "folder": "/".join(path.parts[:-1]),
        "format": format_name,
        "title": title,
        "page_count": parsed["page_count"],
        "modified": modified,
    }
    own_fields = {
        f"own_{key}" if key in built_in or key == "generated" else key: value for key, value in own_fields.items()
    }
    return {
        "document": name,
        "sha256": file.sha256,
        "parsed_id": parsed["id"],
        "digest": parsed["digest"],
        "failure": None,
        "warnings": [*parsed["warnings"], *file.warnings],
        "title": title.encode(errors="replace").decode(),
        "language": parsed["language"],
        "characters": parsed["characters"],
        "metadata": json.dumps(built_in | own_fields),
    }
