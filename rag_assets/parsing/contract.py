"""What every parser takes and raises. A parser is `parse(data: bytes, options: ParseOptions) -> ParsedDocument`."""

from dataclasses import dataclass

from rag_runtime.errors import RagError
from rag_runtime.store.files import StoreFiles


class UnreadableFileError(RagError):
    """The bytes cannot be parsed. The message is the reason shown beside the file's name, with a remedy."""


def access_problem(error: OSError) -> str:
    return f"It cannot be read: {error.strerror}. Check its permissions and its drive."


@dataclass(frozen=True)
class ParseOptions:
    encodings: tuple[str, ...] = ()  # the only ones that text may have besides UTF-8 and UTF-16; with none, any
    pdf_parser: str = "pymupdf"
    ocr: bool = True
    ocr_languages: str = "eng"
    vision_llm: str | None = None
    cache: StoreFiles | None = None  # the store that keeps results that are slow or cost money to get again
    format: str = ""  # its name, for a parser that reads several
    depth: int = 0  # how many files this one is attached within
