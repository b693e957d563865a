"""Makes the rows of the documents table: one for each file, indexed or not."""

import json
import re
from datetime import UTC, datetime
from pathlib import PurePosixPath

from rag_assets.fingerprints import row_id
from rag_assets.sources.scan import File, Scan
from rag_assets.stages.parsed import ParsedContents, Row, is_final
from rag_runtime.document import FieldValue
from rag_runtime.file_names import DIRECTION_CONTROLS
from rag_runtime.store.schemas import DOCUMENTS

KEPT = "Its last indexed version stays in service."


def document_rows(
    found: Scan, scan_ids: dict[str, int], contents: ParsedContents, previous: dict[str, Row]
) -> list[Row]:
    rows = {name: _failure(name, reason) for name, reason in (found.skipped | found.inaccessible).items()}
    for name, file in found.files.items():
        job = contents.job(name, file)
        rows[name] = _file_row(name, file, job.format.name, contents.rows[job.id], previous.get(name))
        rows[name]["scan_id"] = scan_ids[name] if is_final(contents.rows[job.id]) else None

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
