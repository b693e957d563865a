"""Reads HTML and XHTML through docling."""

import codecs
import re
from contextlib import suppress
from dataclasses import replace
from html import unescape
from typing import NamedTuple

from bs4.dammit import EncodingDetector
from docling.backend.html_backend import HTMLDocumentBackend
from docling.datamodel.backend_options import HTMLBackendOptions

from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.decoding import decode, is_known_encoding, without_blobs
from rag_assets.parsing.inline import omissions
from rag_assets.parsing.markup.backends import start_backend
from rag_assets.parsing.markup.items import ItemReader
from rag_assets.parsing.markup.parts import Part, assemble, first_heading, missed_paragraphs
from rag_assets.parsing.markup.web.plain_html import LIST_LABEL, PlainHtml
from rag_assets.parsing.signatures import refuse_other_formats
from rag_runtime.document import ParsedDocument

LONGEST_MARKUP = 50_000_000  # characters, without pictures
# Editors leave these declarations as they are when they save a page in another encoding.
_USUAL_CHARSETS = ("utf-8", "utf-16", "ascii", "iso8859-1", "cp1252")
# docling would turn these into ASCII or drop them, so they pass through it as private-use characters.
_DISGUISE = {ord(character): 0x10FF00 + index for index, character in enumerate("–—―‘’“”…\u200c\u200d")}
_REVEAL = {disguised: character for character, disguised in _DISGUISE.items()}
_LABELLED = re.compile(rf"(?:(?:-?\d+\.|-) )?{LIST_LABEL}(.*?){LIST_LABEL} ?")  # after docling's own number
_OPTIONS = HTMLBackendOptions(
    infer_furniture=False, add_title=False, fetch_images=False, enable_local_fetch=False, enable_remote_fetch=False
)


class WebPage(NamedTuple):
    parts: list[Part]
    title: str
    has_pictures: bool
    warnings: list[str]


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    refuse_other_formats(data, "HTML")
    return html_document(decode_page(data, options))


def html_document(source: str) -> ParsedDocument:
    page = read_page(source)
    title = page.title.strip() or first_heading(page.parts)
    return assemble(page.parts, title, page.warnings, has_pictures=page.has_pictures)


def decode_page(data: bytes, options: ParseOptions) -> str:
    return decode(data, _with_declared_charset(data, options))


def read_page(source: str) -> WebPage:
    source = without_blobs(source)
    if len(source) > LONGEST_MARKUP:
        raise UnreadableFileError(f"It has more than the limit of {LONGEST_MARKUP:,} characters of HTML. Split it.")
    page = PlainHtml(source)
    plain = f'<meta charset="utf-8"><body>{page.markup.translate(_DISGUISE)}</body>'.encode()
    try:
        backend = start_backend(HTMLDocumentBackend, "html", plain, _OPTIONS)
        document = backend.convert()
        parts = list(ItemReader(document, title_is_a_level=True).parts(document.body))
    except RecursionError:
        raise UnreadableFileError("Its tags are nested too deeply. Save it again from a browser.") from None
    missed = missed_paragraphs(([text] for text in backend.soup.stripped_strings), parts)
    parts += [Part("paragraph", " ".join(text.split())) for text in missed]
    parts = [part._replace(text=_LABELLED.sub(r"\1 ", part.text).translate(_REVEAL)) for part in parts]
    # A page that is all links is a list of them, and has no other content for them to beat.
    parts.append(Part("navigation" if parts else "paragraph", unescape(" · ".join(page.menus))))
    return WebPage(parts, page.title, page.has_pictures, omissions(page.looks))


def _with_declared_charset(data: bytes, options: ParseOptions) -> ParseOptions:
    declared = EncodingDetector.find_declared_encoding(data, is_html=True)
    with suppress(LookupError, ValueError):
        if declared and not data.startswith(codecs.BOM_UTF8) and codecs.lookup(declared).name not in _USUAL_CHARSETS:
            return replace(options, encodings=(declared,)) if is_known_encoding(declared) else options
    return options
