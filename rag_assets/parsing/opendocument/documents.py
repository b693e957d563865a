"""Reads ODT and ODP through docling, after rewriting them to hold only what is shown."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from docling.backend.opendocument_backend import OdpDocumentBackend, OdtDocumentBackend
from lxml import etree

from rag_assets.parsing.archive import parse_xml
from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.inline import omissions, tick
from rag_assets.parsing.markup.backends import start_backend
from rag_assets.parsing.markup.items import ItemReader
from rag_assets.parsing.markup.parts import Part, Pictures, assemble, first_heading, missed_paragraphs, slide_parts
from rag_assets.parsing.opendocument.package import (
    DRAW,
    PARAGRAPHS,
    TEXT,
    Styles,
    open_package,
    plain_text,
    stated_title,
)
from rag_runtime.document import ParsedDocument

_LINK = "{http://www.w3.org/1999/xlink}href"
_FORM = "{urn:oasis:names:tc:opendocument:xmlns:form:1.0}"
_CLASS = "{urn:oasis:names:tc:opendocument:xmlns:presentation:1.0}class"
_TOP = "{urn:oasis:names:tc:opendocument:xmlns:svg-compatible:1.0}y"
_FIELD = "{urn:openoffice:names:experimental:ooo-ms-interop:xmlns:field:1.0}"


class _OdtBackend(OdtDocumentBackend):
    def _used_master_pages(self) -> Any:
        """Empties the tables, which are read by now. docling would count a table's rows again for each cell."""
        for table in self.odf_obj.body.get_elements("descendant::table:table"):
            for child in table.children:
                table.delete(child)
        return super()._used_master_pages()


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    with open_package(data, options.format) as archive:
        root, pictures = parse_xml(archive.read("content.xml")), Pictures()
        has_pictures = root.find(f".//{DRAW}image") is not None
        styles = Styles(archive, is_page_white=options.format == "odt" and not _has_backdrop(archive, root))
        styles.learn(root)
        _drop_unshown(root)
        _write_forms(root)
        for paragraph in list(root.iter(*PARAGRAPHS)):
            styles.rewrite(paragraph)
        slides = list(root.iter(f"{DRAW}page"))
        for slide in slides:
            slide[:] = sorted(slide, key=_top)
        marks = [_take_pictures(holder, archive, pictures) for holder in slides or [root]]
        backend = OdpDocumentBackend if options.format == "odp" else _OdtBackend
        document = start_backend(backend, options.format, _repacked(archive, root), None).convert()
        if slides:
            parts = list(_slides(document, slides, marks))
        else:
            has_title = any(item.label.value == "title" for item in document.texts)
            parts = list(ItemReader(document, title_is_a_level=has_title).parts(document.body))
            parts += [*_missed(root, parts), Part("paragraph", marks[0])]
        title, warnings = first_heading(parts) or stated_title(archive), omissions(styles.seen)
        return assemble(
            parts, title, warnings, has_pictures=has_pictures, page_count=len(slides), pictures=(pictures, options)
        )


def _slides(document: Any, slides: list[Any], marks: list[str]) -> Iterator[Part]:
    reader = ItemReader(document, title_is_a_level=True, with_hidden=True)
    groups = {group.name: group for group in document.groups}
    for index, slide in enumerate(slides):
        # docling gives its name as the title of a slide that has none.
        made_up = {slide.get(f"{DRAW}name"), f"slide-{index + 1}"} - set(map(plain_text, slide.iter(*PARAGRAPHS)))
        found = [part for part in reader.parts(groups[f"slide-{index}"]) if part.text not in made_up]
        yield from slide_parts([*found, *_missed(slide, found), Part("paragraph", marks[index])], index + 1)


def _top(shape: Any) -> float:
    """Returns how far down its slide a shape is. One file gives all its lengths in one unit. Notes come last."""
    return float(shape.get(_TOP, "inf").removesuffix("in").rstrip("cmpt"))


def _missed(root: Any, parts: list[Part]) -> list[Part]:
    paragraphs = ([plain_text(paragraph)] for paragraph in root.iter(*PARAGRAPHS))
    return [Part("paragraph", text) for text in missed_paragraphs(paragraphs, parts)]


def _has_backdrop(archive: ZipFile, root: Any) -> bool:
    """Returns whether the page has a colour, or a shape that lies behind the text."""
    behind = root.xpath("//@*[local-name() = 'run-through'][. = 'background']")
    fills = "//*[local-name() = 'page-layout-properties']/@*[local-name() = 'background-color'][. != '#ffffff']"
    return bool(behind or ("styles.xml" in archive.NameToInfo and parse_xml(archive.read("styles.xml")).xpath(fills)))


def _drop_unshown(root: Any) -> None:
    etree.strip_elements(root, f"{TEXT}tracked-changes", with_tail=False)
    hidden = [section for section in root.iter(f"{TEXT}section") if section.get(f"{TEXT}display") == "none"]
    furniture = [frame for frame in root.iter(f"{DRAW}frame") if frame.get(_CLASS) in ("page-number", "date-time")]
    for node in hidden + furniture:
        node.getparent().remove(node)


def _write_forms(root: Any) -> None:
    """Puts each control's state where the control is drawn."""
    states = {}
    for control in root.iter(f"{_FORM}*"):
        if control.tag in (f"{_FORM}checkbox", f"{_FORM}radio"):
            is_on = (
                control.get(f"{_FORM}current-state") == "checked" or control.get(f"{_FORM}current-selected") == "true"
            )
            state = tick(is_on) + control.get(f"{_FORM}label", "")
        else:
            chosen = (option for option in control if option.get(f"{_FORM}current-selected") == "true")
            state = control.get(f"{_FORM}current-value") or ", ".join(one.get(f"{_FORM}label", "") for one in chosen)
        states[control.get(f"{_FORM}id")] = state
    for node in list(root.iter(f"{DRAW}control", f"{_FIELD}fieldmark")):
        state = states.get(node.get(f"{DRAW}control")) if node.tag == f"{DRAW}control" else _word_field(node)
        node.clear(keep_tail=True)
        node.tag, node.text = f"{TEXT}span", state


def _word_field(mark: Any) -> str:
    """Returns the state of a form field that came from Word."""
    values = [(one.get(f"{_FIELD}name"), one.get(f"{_FIELD}value")) for one in mark]
    if mark.get(f"{_FIELD}type", "").endswith("CHECKBOX"):
        return tick(("Checkbox_Checked", "true") in values)
    entries = [value for name, value in values if name == "Dropdown_ListEntry"]
    return "".join(entries[max(int(dict(values).get("Dropdown_Selected", 0)), 0) :][:1])


def _take_pictures(holder: Any, archive: ZipFile, pictures: Pictures) -> str:
    """Removes the pictures, which docling would decode. Returns the marks of those that are in no paragraph."""
    loose = ""
    for image in list(holder.iter(f"{DRAW}image")):
        frame = image.getparent()
        mark = pictures.mark(archive.read(image.get(_LINK))) if image.get(_LINK) in archive.NameToInfo else ""
        if frame.getparent().tag in PARAGRAPHS:
            frame.tail = mark + (frame.tail or "")
        else:
            loose += mark
        frame.remove(image)
    return loose


def _repacked(archive: ZipFile, content: Any) -> bytes:
    with ZipFile(packed := BytesIO(), "w") as copy:
        for name in archive.namelist():
            if name == "mimetype" or name.endswith(".xml"):
                copy.writestr(name, etree.tostring(content) if name == "content.xml" else archive.read(name))
    return packed.getvalue()
