"""DOCX."""

import re
from collections.abc import Iterator
from typing import Any

from docling.backend.msword_backend import MsWordDocumentBackend
from docling.datamodel.backend_options import MsWordBackendOptions
from docling_core.types.doc.common.content_layer import ContentLayer
from docling_core.types.doc.items.text import TitleItem
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.part import XmlPart
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from lxml import etree

from rag_assets.parsing.archive import open_archive, parse_xml
from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.drawing_text import drawing_paragraphs
from rag_assets.parsing.markup.backends import ARCHIVE_LIMITS, start_backend
from rag_assets.parsing.markup.items import ItemReader
from rag_assets.parsing.markup.parts import Part, assemble, first_heading, missed_paragraphs
from rag_runtime.document import ParsedDocument

_NOTE_KINDS = {RELATIONSHIP_TYPE.FOOTNOTES: "footnote", RELATIONSHIP_TYPE.ENDNOTES: "endnote"}
_NOTE_MARK = re.compile(r"\[\^\d+\]")
_HIDDEN_RUNS = ".//w:r[w:t][w:rPr/w:vanish[not(@w:val='0' or @w:val='false')]]"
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
        warnings = list(_warnings(body))
        for part in source.part.package.iter_parts():
            if isinstance(part, XmlPart):
                _keep_what_is_shown(part.element)
        for run in body.xpath(_HIDDEN_RUNS):
            run.getparent().remove(run)
        notes = _take_notes(source)
        paragraphs = [*map(_runs, body.iter(qn("w:p"))), *_diagram_paragraphs(source)]

        document = backend.convert()
        title = next((item.text for item in document.texts if isinstance(item, TitleItem) and item.text), "")
        parts = list(_with_notes(ItemReader(document, title_is_a_level=bool(title)).parts(document.body), notes))
        hidden = [
            Part("paragraph", item.text) for item in document.texts if item.content_layer == ContentLayer.INVISIBLE
        ]
        parts += [Part("paragraph", text) for text in missed_paragraphs(paragraphs, parts + hidden)]
        title = _NOTE_MARK.sub("", title or _stated_title(source) or first_heading(parts))
        return assemble(parts, title, warnings, has_pictures=has_pictures)


def _stated_title(source: Any) -> str:
    # For a file without properties, python-docx makes up a title.
    stated = any(link.reltype == RELATIONSHIP_TYPE.CORE_PROPERTIES for link in source.part.package.rels.values())
    return str(source.core_properties.title) if stated else ""


def _warnings(body: Any) -> Iterator[str]:
    if body.xpath(".//w:altChunk | .//w:object"):
        yield "The files or objects embedded in it were not read. Save them beside it to have them indexed."
    if body.xpath(_HIDDEN_RUNS):
        yield "Its hidden text was left out. Unhide it to have it indexed."


def _keep_what_is_shown(root: Any) -> None:
    """Accepts tracked changes, and drops pictures, which docling would decode."""
    for mark in root.findall(f".//{qn('w:trPr')}/{qn('w:del')}"):
        row = mark.getparent().getparent()
        row.getparent().remove(row)
    etree.strip_elements(root, qn("w:del"), qn("w:moveFrom"), "{*}blip", "{*}imagedata", with_tail=False)
    etree.strip_tags(root, qn("w:ins"), qn("w:moveTo"))


def _take_notes(source: Any) -> dict[str, str]:
    """Puts a mark where each note is cited. docling would list the notes at the end, tied to nothing."""
    texts = {}
    for key, link in list(source.part.rels.items()):
        if kind := _NOTE_KINDS.get(link.reltype):
            root = parse_xml(source.part.rels.pop(key).target_part.blob)
            _keep_what_is_shown(root)
            for note in root:
                text = " ".join("".join(_runs(paragraph, "{*}t")) for paragraph in note.iter(qn("w:p")))
                if text.strip():
                    texts[qn(f"w:{kind}Reference"), note.get(qn("w:id"))] = text.strip()
    marks: dict[tuple[str, str], str] = {}
    for reference in source.element.body.xpath(".//w:footnoteReference | .//w:endnoteReference"):
        if (note := (reference.tag, reference.get(qn("w:id")))) in texts:
            mark = OxmlElement("w:t")
            mark.text = marks.setdefault(note, f"[^{len(marks) + 1}]")
            reference.getparent().replace(reference, mark)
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
