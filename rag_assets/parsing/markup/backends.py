"""Starts one of docling's backends on bytes, without the converter, which would load every other pipeline."""

from io import BytesIO
from pathlib import PurePath
from typing import Any

from docling.datamodel.base_models import InputFormat
from docling.datamodel.document import InputDocument
from docling.datamodel.settings import DocumentLimits

from rag_assets.parsing.archive import LARGEST_UNPACKED, MOST_MEMBERS

# The archive has been checked by then, with better reasons than docling gives.
ARCHIVE_LIMITS: dict[str, Any] = {
    "max_total_bytes": LARGEST_UNPACKED,
    "max_file_bytes": LARGEST_UNPACKED,
    "max_member_count": MOST_MEMBERS,
}


def start_backend(backend: Any, format_name: str, data: bytes, options: Any) -> Any:
    source = InputDocument.model_construct(
        file=PurePath(f"file.{format_name}"),
        document_hash="0",
        format=InputFormat(format_name),
        limits=DocumentLimits(),
    )
    return backend(source, BytesIO(data), options)
