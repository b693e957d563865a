"""Reads DOCX through docling, after rewriting it to hold only what Word shows."""

import re
from collections.abc import Iterator
from typing import Any

from docling.backend.msword_backend import MsWordDocumentBackend
from docling.datamodel.backend_options import MsWordBackendOptions
from docling_core.types.doc.common.content_layer import ContentLayer
from docling_core.types.doc.items.text import TitleItem
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.part import XmlPart
from docx.oxml.ns import qn
from lxml import etree

from rag_assets.parsing.archive import open_archive, parse_xml
from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.drawing_text import drawing_paragraphs
from rag_assets.parsing.inline import omissions
from rag_assets.parsing.markup.backends import ARCHIVE_LIMITS, start_backend
from rag_assets.parsing.markup.items import ItemReader
from rag_assets.parsing.markup.parts import Part, Pictures, assemble, first_heading, missed_paragraphs
from rag_assets.parsing.markup.word.fields import text_node, write_forms, write_row_numbers
from rag_assets.parsing.markup.word.looks import Looks
from rag_runtime.document import ParsedDocument

_NOTE_KINDS = {RELATIONSHIP_TYPE.FOOTNOTES: "footnote", RELATIONSHIP_TYPE.ENDNOTES: "endnote"}
_NOTE_MARK = re.compile(r"\[\^\d+\]")
_EMBEDDED = "The files or objects embedded in it were not read. Save them beside it to have them indexed."
_SPACES = (qn("w:tab"), qn("w:br"))


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    with open_archive(data, "DOCX"):
        backend = start_backend(MsWordDocumentBackend, "docx", data, MsWordBackendOptions(**ARCHIVE_LIMITS))
        # Otherwise docling hands drawings to LibreOffice, which follows their links.
        backend.docx_to_pdf_converter_init, backend.display_drawingml_warning = True, False
        backend._xml_comments.clear()  # comments in the markup, which Word never shows
        source = backend.docx_obj
        body = source.element.body
        has_pictures = bool(body.xpath(".//w:drawing | .//w:pict"))
        warnings = [_EMBEDDED] * bool(body.xpath(".//w:altChunk | .//w:object"))
        looks, pictures = Looks(source), Pictures()
        _accept_changes(body)
        write_forms(body)
        _mark_pictures(source, pictures)
        for part in list(source.part.package.iter_parts()):
            if isinstance(part, XmlPart):
                _keep_what_is_shown(part.element, looks)
        write_row_numbers(backend)
        notes = _take_notes(source, looks)
        paragraphs = [*map(_runs, body.iter(qn("w:p"))), *_diagram_paragraphs(source)]

        document = backend.convert()
        title = next((item.text for item in document.texts if isinstance(item, TitleItem) and item.text), "")
        parts = list(_with_notes(ItemReader(document, title_is_a_level=bool(title)).parts(document.body), notes))
        hidden = [
            Part("paragraph", item.text) for item in document.texts if item.content_layer == ContentLayer.INVISIBLE
        ]
        parts += [Part("paragraph", text) for text in missed_paragraphs(paragraphs, parts + hidden)]
        title = _NOTE_MARK.sub("", title or _stated_title(source) or first_heading(parts))
        warnings += omissions(looks.seen)
        return assemble(parts, title, warnings, has_pictures=has_pictures, pictures=(pictures, options))


def _stated_title(source: Any) -> str:
    # For a file without properties, python-docx makes up a title.
    stated = any(link.reltype == RELATIONSHIP_TYPE.CORE_PROPERTIES for link in source.part.package.rels.values())
    return str(source.core_properties.title) if stated else ""


def _mark_pictures(source: Any, pictures: Pictures) -> None:
    for picture in list(source.element.body.iter("{*}blip", "{*}imagedata")):
        link = source.part.rels.get(picture.get(qn("r:embed")) or picture.get(qn("r:id")))
        run = next(picture.iterancestors(qn("w:r")), None)
        if link and not link.is_external and run is not None:
            run.append(text_node(pictures.mark(link.target_part.blob)))


def _keep_what_is_shown(root: Any, looks: Looks) -> None:
    _accept_changes(root)
    etree.strip_elements(root, "{*}blip", "{*}imagedata", with_tail=False)  # docling would decode them
    looks.rewrite(root)


def _accept_changes(root: Any) -> None:
    for mark in root.findall(f".//{qn('w:trPr')}/{qn('w:del')}"):
        row = mark.getparent().getparent()
        row.getparent().remove(row)
    etree.strip_elements(root, qn("w:del"), qn("w:moveFrom"), with_tail=False)
    etree.strip_tags(root, qn("w:ins"), qn("w:moveTo"))


def _take_notes(source: Any, looks: Looks) -> dict[str, str]:
    """Puts a mark where each note is cited. docling would list the notes at the end, tied to nothing."""
    texts = {}
    for key, link in list(source.part.rels.items()):
        if kind := _NOTE_KINDS.get(link.reltype):
            root = parse_xml(source.part.rels.pop(key).target_part.blob)
            _keep_what_is_shown(root, looks)
            for note in root:
                text = " ".join("".join(_runs(paragraph, "{*}t")) for paragraph in note.iter(qn("w:p")))
                if text.strip():
                    texts[qn(f"w:{kind}Reference"), note.get(qn("w:id"))] = text.strip()
    marks: dict[tuple[str, str], str] = {}
    for reference in source.element.body.xpath(".//w:footnoteReference | .//w:endnoteReference"):
        if (note := (reference.tag, reference.get(qn("w:id")))) in texts:
            reference.getparent().replace(reference, text_node(marks.setdefault(note, f"[^{len(marks) + 1}]")))
    return {mark: texts[note] for note, mark in marks.items()}


def _with_notes(parts: Iterator[Part], notes: dict[str, str]) -> Iterator[Part]:
    cited: list[str] = []
    for part in parts:
        yield part
        cited += _NOTE_MARK.findall(part.text)
        if part.kind != "table_header":
            yield from (Part("paragraph", f"{mark}: {notes.pop(mark)}") for mark in cited if mark in notes)
            cited = []
    yield from (Part("paragraph", f"{mark}: {text}") for mark, text in notes.items())


def _runs(paragraph: Any, text_tag: str = qn("w:t")) -> list[str]:
    """Without those of a text box inside it, which has paragraphs of its own."""
    return [
        " " if node.tag in _SPACES else node.text or ""
        for node in paragraph.iter(text_tag, *_SPACES)
        if next(node.iterancestors(qn("w:p"))) is paragraph
    ]


def _diagram_paragraphs(source: Any) -> Iterator[list[str]]:
    for link in source.part.rels.values():
        if link.reltype == RELATIONSHIP_TYPE.DIAGRAM_DATA and not link.is_external:
            yield from drawing_paragraphs(parse_xml(link.target_part.blob))
