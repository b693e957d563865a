"""What every parser takes and raises. A parser is `parse(data: bytes, options: ParseOptions) -> ParsedDocument`."""

from dataclasses import dataclass
from pathlib import Path

from rag_runtime.errors import RagError


class UnreadableFileError(RagError):
    """The bytes cannot be parsed. The message is the reason shown beside the file's name, with a remedy."""


@dataclass(frozen=True)
class ParseOptions:
    encodings: tuple[str, ...] = ("cp1252",)  # besides UTF-8 and UTF-16
    pdf_parser: str = "pymupdf"
    ocr: bool = True
    ocr_languages: str = "eng"
    vision_llm: str | None = None
    cache: Path | None = None  # a folder for results that are slow or cost money to get again
