"""Says which parser reads which file."""

from dataclasses import dataclass, replace
from importlib import import_module
from posixpath import splitext

from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_runtime.document import ParsedDocument

MB = 1024**2
SOURCE_CODE = "text.source_code"


@dataclass(frozen=True)
class Format:
    name: str
    module: str  # under rag_assets.parsing, loaded when the first such file is met
    version: int  # raise it when the parser's output changes, so that stores read such files again
    options: tuple[str, ...] = ()  # the fields of ParseOptions that its output depends on
    isolated: bool = True  # runs in a process of its own, because it may crash or hang
    largest: int = 1024 * MB
    delegates: bool = False  # it hands files to other parsers, so its output changes with theirs

    def parse(self, data: bytes, options: ParseOptions) -> ParsedDocument:
        if not data:
            raise UnreadableFileError("The file is empty. Save or copy it again.")
        if reason := self.too_large(len(data)):
            raise UnreadableFileError(reason)
        reader = import_module(f"rag_assets.parsing.{self.module}")
        document: ParsedDocument = reader.parse(data, replace(options, format=self.name))
        return document

    def too_large(self, size: int) -> str | None:
        return f"It is larger than the limit of {self.largest // MB:,} MB. Split it." if size > self.largest else None


_TEXT, _OCR = ("encodings",), ("ocr", "ocr_languages")
_IMAGE = (*_OCR, "vision_llm")
_LANGUAGES = {  # by the names that Pygments has for them
    "bash": ".sh .bash", "c": ".c .h", "cpp": ".cpp .cc .hpp", "csharp": ".cs", "css": ".css", "dart": ".dart",
    "elixir": ".ex .exs", "go": ".go", "haskell": ".hs", "ini": ".ini .cfg", "java": ".java",
    "javascript": ".js .jsx .mjs", "julia": ".jl", "kotlin": ".kt", "lua": ".lua", "perl": ".pl", "php": ".php",
    "powershell": ".ps1", "protobuf": ".proto", "python": ".py .pyi", "r": ".r", "ruby": ".rb", "rust": ".rs",
    "scala": ".scala", "sql": ".sql", "swift": ".swift", "terraform": ".tf", "toml": ".toml",
    "typescript": ".ts .tsx", "yaml": ".yaml .yml",
}  # fmt: skip
_EXTENSIONS = {
    Format("pdf", "pdf", 2, ("pdf_parser", *_IMAGE)): ".pdf",
    Format("docx", "markup.word.reader", 2, _OCR): ".docx",
    Format("pptx", "markup.slides", 2, _OCR): ".pptx",
    Format("xlsx", "sheets.workbook", 2, _OCR): ".xlsx .xlsm",
    Format("odt", "opendocument.documents", 1, _OCR): ".odt",
    Format("odp", "opendocument.documents", 1, _OCR): ".odp",
    Format("ods", "opendocument.sheets", 1): ".ods",
    Format("doc", "legacy.libreoffice", 1, largest=256 * MB, delegates=True): ".doc",
    Format("ppt", "legacy.libreoffice", 1, largest=512 * MB, delegates=True): ".ppt",
    Format("xls", "legacy.xls", 1, largest=256 * MB, delegates=True): ".xls",
    Format("rtf", "legacy.rtf", 1, largest=256 * MB): ".rtf",
    Format("csv", "sheets.delimited", 2, _TEXT, isolated=False): ".csv",
    Format("tsv", "sheets.delimited", 2, _TEXT, isolated=False): ".tsv",
    Format("html", "markup.web.page", 2, _TEXT): ".html .htm .xhtml",
    Format("epub", "markup.epub", 2, _TEXT): ".epub",
    Format("eml", "mail.eml", 1, largest=256 * MB, delegates=True): ".eml",
    Format("msg", "mail.msg", 1, largest=256 * MB, delegates=True): ".msg",
    Format("mbox", "mail.mbox", 1, delegates=True): ".mbox",
    Format("txt", "text.plain_text", 2, _TEXT, isolated=False): ".txt",
    Format("markdown", "text.markdown", 2, _TEXT, isolated=False): ".md .markdown",
    Format("rst", "text.rst", 1, _TEXT, largest=10 * MB): ".rst",
    Format("notebook", "text.notebook", 1, _TEXT, largest=256 * MB): ".ipynb",
    Format("json", "text.json_data", 1, _TEXT, isolated=False, largest=100 * MB): ".json .jsonl .ndjson",
    Format("xml", "text.xml_data", 1, largest=100 * MB): ".xml",
    **{Format(name, SOURCE_CODE, 1, _TEXT, largest=10 * MB): endings for name, endings in _LANGUAGES.items()},
    Format("png", "image", 2, _IMAGE): ".png",
    Format("jpeg", "image", 2, _IMAGE): ".jpg .jpeg",
    Format("tiff", "image", 2, _IMAGE): ".tif .tiff",
    Format("webp", "image", 1, _IMAGE): ".webp",
    Format("bmp", "image", 1, _IMAGE): ".bmp",
}
FORMATS = {extension: kind for kind, extensions in _EXTENSIONS.items() for extension in extensions.split()}
UNSUPPORTED = "Its format is not supported. Save it as a PDF or as text to have it indexed."


def format_of(document: str) -> Format | None:
    return FORMATS.get(splitext(document)[1].lower())
