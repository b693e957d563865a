"""Which parser reads which file."""

from dataclasses import dataclass
from importlib import import_module
from posixpath import splitext

from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_runtime.document import ParsedDocument


@dataclass(frozen=True)
class Format:
    name: str
    module: str  # under rag_assets.parsing, loaded when the first such file is met
    version: int  # raise it when the parser's output changes, so that stores read such files again
    options: tuple[str, ...] = ()  # the fields of ParseOptions that its output depends on
    isolated: bool = True  # runs in a process of its own, because it may crash or hang

    def parse(self, data: bytes, options: ParseOptions) -> ParsedDocument:
        if not data:
            raise UnreadableFileError("The file is empty. Save or copy it again.")
        document: ParsedDocument = import_module(f"rag_assets.parsing.{self.module}").parse(data, options)
        return document


_MARKDOWN = Format("markdown", "markdown", 1, ("encodings",), isolated=False)
_IMAGE_OPTIONS = ("ocr", "ocr_languages", "vision_llm")
_HTML = Format("html", "markup.web_page", 1, ("encodings",))
_XLSX = Format("xlsx", "sheets.workbook", 1)
_JPEG = Format("jpeg", "image", 1, _IMAGE_OPTIONS)
_TIFF = Format("tiff", "image", 1, _IMAGE_OPTIONS)
FORMATS = {
    ".csv": Format("csv", "sheets.delimited", 1, ("encodings",), isolated=False),
    ".docx": Format("docx", "markup.word", 1),
    ".epub": Format("epub", "markup.epub", 1, ("encodings",)),
    ".htm": _HTML,
    ".html": _HTML,
    ".jpeg": _JPEG,
    ".jpg": _JPEG,
    ".md": _MARKDOWN,
    ".markdown": _MARKDOWN,
    ".pdf": Format("pdf", "pdf", 1, ("pdf_parser", *_IMAGE_OPTIONS)),
    ".png": Format("png", "image", 1, _IMAGE_OPTIONS),
    ".pptx": Format("pptx", "markup.slides", 1),
    ".tif": _TIFF,
    ".tiff": _TIFF,
    ".tsv": Format("tsv", "sheets.delimited", 1, ("encodings",), isolated=False),
    ".txt": Format("txt", "plain_text", 1, ("encodings",), isolated=False),
    ".xhtml": _HTML,
    ".xlsm": _XLSX,
    ".xlsx": _XLSX,
}


def format_of(document: str) -> Format | None:
    return FORMATS.get(splitext(document)[1].lower())
