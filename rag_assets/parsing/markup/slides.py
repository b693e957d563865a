"""Reads PPTX. A slide is a page, and its title a heading."""

import re
from collections import defaultdict
from typing import Any

from docling.backend.mspowerpoint_backend import MsPowerpointDocumentBackend
from docling.datamodel.backend_options import MsPowerpointBackendOptions
from lxml import etree
from pptx.opc.constants import RELATIONSHIP_TYPE

from rag_assets.parsing.archive import open_archive, parse_xml
from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.drawing_text import drawing_paragraphs, rewrite_as_shown
from rag_assets.parsing.inline import omissions
from rag_assets.parsing.markup.backends import ARCHIVE_LIMITS, start_backend
from rag_assets.parsing.markup.items import ItemReader
from rag_assets.parsing.markup.parts import Part, Pictures, assemble, missed_paragraphs, slide_parts
from rag_assets.parsing.markup.slide_visibility import unseen_runs
from rag_runtime.document import ParsedDocument

_FURNITURE = ".//p:sp[p:nvSpPr/p:nvPr/p:ph[@type='sldNum' or @type='dt' or @type='hdr']]"
_SLIDE_GROUP = re.compile(r"slide-(?P<index>\d+)|comment-slide(?P<number>\d+)")  # as docling names them
_DEFAULT_TITLE = "PowerPoint Presentation"


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    with open_archive(data, "PPTX"):
        backend = start_backend(MsPowerpointDocumentBackend, "pptx", data, MsPowerpointBackendOptions(**ARCHIVE_LIMITS))
        backend.pptx_to_pdf_converter_init = True  # otherwise docling may start LibreOffice, which follows links
        slides = list(backend.pptx_obj.slides)
        has_pictures = any(slide.element.xpath(".//a:blip") for slide in slides)
        embedding = [str(page) for page, slide in enumerate(slides, 1) if slide.element.xpath(".//p:oleObj")]
        pictures, looks, size = Pictures(), set(), (backend.pptx_obj.slide_width, backend.pptx_obj.slide_height)
        marks = ["".join(map(pictures.mark, _pictures(slide))) for slide in slides]
        for slide in slides:
            looks |= rewrite_as_shown(slide.element, set(unseen_runs(slide, *size)))
            looks |= rewrite_as_shown(slide.notes_slide.element, ()) if slide.has_notes_slide else set()
        paragraphs = [_cleaned_paragraphs(slide) for slide in slides]

        document = backend.convert()
        reader = ItemReader(document, title_is_a_level=True, with_hidden=True)
        groups = defaultdict(list)
        for group in document.groups:
            if named := _SLIDE_GROUP.match(group.name):
                groups[int(named["index"]) if named["index"] else int(named["number"]) - 1].append(group)
        parts: list[Part] = []
        for index in range(len(slides)):
            found = [part for group in groups[index] for part in reader.parts(group)]
            found += [Part("paragraph", text) for text in missed_paragraphs(paragraphs[index], found)]
            parts += slide_parts([*found, Part("paragraph", marks[index])], index + 1)
        title = (parts[0].text if parts else "") or backend.pptx_obj.core_properties.title.replace(_DEFAULT_TITLE, "")
        warning = f"Objects embedded in slide {', '.join(embedding)} were not read. Save them beside it."
        warnings = [warning] * bool(embedding) + omissions(looks)
        return assemble(
            parts, title, warnings, has_pictures=has_pictures, page_count=len(slides), pictures=(pictures, options)
        )


def _pictures(slide: Any) -> list[bytes]:
    links = (slide.part.rels.get(name) for name in slide.element.xpath(".//p:pic//a:blip/@r:embed"))
    return [link.target_part.blob for link in links if link and not link.is_external]


def _cleaned_paragraphs(slide: Any) -> list[list[str]]:
    """Drops slide numbers, dates and pictures (docling would decode them), and gives all the text that is left."""
    roots = [slide.element, *([slide.notes_slide.element] if slide.has_notes_slide else [])]
    for root in roots:
        for shape in root.xpath(_FURNITURE):
            shape.getparent().remove(shape)
        etree.strip_elements(root, "{*}pic", "{*}blipFill", with_tail=False)
    for link in slide.part.rels.values():
        if link.reltype == RELATIONSHIP_TYPE.DIAGRAM_DATA and not link.is_external:
            roots.append(parse_xml(link.target_part.blob))
    return [runs for root in roots for runs in drawing_paragraphs(root)]
