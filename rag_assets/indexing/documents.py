"""The `parsed_documents` stage: makes the documents table list the folder as it is now."""

import json
import re
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rag_assets import progress
from rag_assets.indexing.build import Build
from rag_assets.indexing.damage import find_damage
from rag_assets.indexing.fingerprints import LISTING_VERSION, fingerprint, row_id
from rag_assets.indexing.parsed import ParsedContents, Row, is_due, parser_fingerprints
from rag_assets.indexing.removals import COMPARED, require_consent
from rag_assets.indexing.scan import File, Scan, scan
from rag_assets.indexing.state import Listing
from rag_assets.indexing.work import Work
from rag_assets.indexing.writer import Writer
from rag_assets.parsing.formats import format_of
from rag_runtime.document import FieldValue
from rag_runtime.errors import StoreReadError
from rag_runtime.file_names import DIRECTION_CONTROLS
from rag_runtime.store.schemas import DOCUMENTS

ACCESS_RETRY_SECONDS = 300  # for the schedule and the sensor, to which an I/O error looks like no change
KEPT = "Its last indexed version stays in service."


def update_documents(build: Build, writer: Writer) -> Work:
    if build.request.rebuild:  # so that no earlier release is kept with damage that only reading shows
        writer.damaged = find_damage(build.store, writer.checksums, writer.state, read_all=True)
        writer.checksums.save()
    for reason in writer.damaged.values():
        progress.note(f"{reason} What needs it is made again.")
    found = scan(build)
    scan_ids = _scan_ids(build, found)
    scanned, listing, ref = _scan_fingerprint(found, scan_ids), writer.state.listing, writer.current("documents")
    if ref and listing and not build.request.rebuild and _is_current(build, writer, scanned):
        if build.served is None or build.served.contents.snapshot != ref.fingerprint:  # as after a rollback
            require_consent(build, writer, build.store.read(ref, COMPARED))
        listing.folder, listing.signature = str(build.folder), found.signature
        writer.save()
        return Work(ref)

    previous = _previous_rows(build, writer)
    writer.state.listing = None
    writer.save()
    contents = ParsedContents(build, writer)
    settled = previous.slice(0, 0) if build.request.rebuild else _settled(previous, scan_ids, contents)
    for name in settled["document"].to_pylist():
        del found.files[name]
    for name, reason in contents.parse_missing(found.files).items():
        del found.files[name], scan_ids[name]
        found.inaccessible[name] = reason
    others = previous.filter(~pc.field("id").isin(settled["id"])).to_pylist()
    changed = _rows(found, scan_ids, contents, {row["document"]: row for row in others})
    rows = pa.concat_tables([settled, pa.Table.from_pylist(changed, DOCUMENTS)])

    require_consent(build, writer, rows)
    table, ids = writer.edit("documents", DOCUMENTS, fresh=build.request.rebuild), rows["id"].to_numpy()
    new = rows.filter(~table.sound_ids().holds(ids))
    table.append(new)
    table.keep_only(ids)
    in_use = [contents.rows[parsed_id] for parsed_id in rows["parsed_id"].drop_null().unique().to_pylist()]
    contents.table.keep_only([row["id"] for row in in_use])
    snapshot = fingerprint(np.sort(ids).tolist())
    contents.table.finish(snapshot)
    ref = table.finish(snapshot)
    retries = [row["retry_at"] for row in in_use] + [time.time() + ACCESS_RETRY_SECONDS] * bool(found.inaccessible)
    writer.state.listing = Listing(
        folder=str(build.folder),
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


def listing_is_current(build: Build, writer: Writer, found: Scan) -> bool:
    return _is_current(build, writer, _scan_fingerprint(found, _scan_ids(build, found)))


def _is_current(build: Build, writer: Writer, scanned: str) -> bool:
    listing = writer.state.listing
    if listing is None or not writer.current("parsed") or is_due(build, listing.retry_at, listing.awaits):
        return False
    return listing.scanned == scanned


def _scan_ids(build: Build, found: Scan) -> dict[str, int]:
    parsers = parser_fingerprints(build)
    return {
        name: row_id(LISTING_VERSION, parsers[kind.name], name, file.sha256, file.fields, file.warnings)
        for name, file in found.files.items()
        if (kind := format_of(name))
    }


def _scan_fingerprint(found: Scan, scan_ids: dict[str, int]) -> str:
    return fingerprint(sorted(scan_ids.values()), found.skipped, found.inaccessible)


def _previous_rows(build: Build, writer: Writer) -> pa.Table:
    sources = [writer.current("documents"), writer.served_table(build.served, "documents")]
    for ref in filter(None, sources):
        with suppress(StoreReadError):
            return build.store.read(ref, DOCUMENTS.names).cast(DOCUMENTS)
    return DOCUMENTS.empty_table()


def _settled(previous: pa.Table, scan_ids: dict[str, int], contents: ParsedContents) -> pa.Table:
    """The rows that would come out the same, so that the work follows the files that changed."""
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
