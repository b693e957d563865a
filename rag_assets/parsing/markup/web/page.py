"""HTML and XHTML."""

import codecs
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from bs4.dammit import EncodingDetector
from docling.backend.html_backend import HTMLDocumentBackend
from docling.datamodel.backend_options import HTMLBackendOptions

from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.decoding import decode, is_known_encoding
from rag_assets.parsing.markup.backends import start_backend
from rag_assets.parsing.markup.items import ItemReader
from rag_assets.parsing.markup.parts import Part, assemble, first_heading, missed_paragraphs
from rag_assets.parsing.markup.plain_html import HIDING_STYLE, PlainHtml
from rag_assets.parsing.signatures import refuse_other_formats
from rag_runtime.document import ParsedDocument

LONGEST_MARKUP = 50_000_000  # characters, without scripts, styles and pictures
# Editors leave these declarations as they are when they save a page in another encoding.
_USUAL_CHARSETS = ("utf-8", "utf-16", "ascii", "iso8859-1", "cp1252")
# docling would turn these into ASCII or drop them, so they pass through it as private-use characters.
_DISGUISE = {ord(character): 0x10FF00 + index for index, character in enumerate("–—―‘’“”…\u200c\u200d")}
_REVEAL = {disguised: character for character, disguised in _DISGUISE.items()}
_OPTIONS = HTMLBackendOptions(
    infer_furniture=False, add_title=False, fetch_images=False, enable_local_fetch=False, enable_remote_fetch=False
)


class WebPage(NamedTuple):
    parts: list[Part]
    title: str
    has_pictures: bool


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    refuse_other_formats(data, "HTML")
    page = read_page(data, options)
    return assemble(page.parts, page.title.strip() or first_heading(page.parts), [], has_pictures=page.has_pictures)


def read_page(data: bytes, options: ParseOptions) -> WebPage:
    page = PlainHtml(decode(data, _with_declared_charset(data, options)))
    markup = "".join(page.pieces)
    if len(markup) > LONGEST_MARKUP:
        raise UnreadableFileError(f"It has more than the limit of {LONGEST_MARKUP:,} characters of HTML. Split it.")
    source = f'<meta charset="utf-8"><body>{markup.translate(_DISGUISE)}</body>'.encode()
    try:
        backend = start_backend(HTMLDocumentBackend, "html", source, _OPTIONS)
        document = backend.convert()
        parts = list(ItemReader(document, title_is_a_level=True).parts(document.body))
    except RecursionError:
        raise UnreadableFileError("Its tags are nested too deeply. Save it again from a browser.") from None
    parts += [Part("paragraph", " ".join(text.split())) for text in missed_paragraphs(_shown(backend.soup), parts)]
    return WebPage([part._replace(text=part.text.translate(_REVEAL)) for part in parts], page.title, page.has_pictures)


def _shown(soup: Any) -> list[list[str]]:
    for hidden in [*soup(style=HIDING_STYLE), *soup(attrs={"aria-hidden": "true"})]:
        hidden.extract()
    return [[text] for text in soup.stripped_strings]


def _with_declared_charset(data: bytes, options: ParseOptions) -> ParseOptions:
    declared = EncodingDetector.find_declared_encoding(data, is_html=True)
    with suppress(LookupError, ValueError):
        if declared and not data.startswith(codecs.BOM_UTF8) and codecs.lookup(declared).name not in _USUAL_CHARSETS:
            return replace(options, encodings=(declared,)) if is_known_encoding(declared) else options
    return options
