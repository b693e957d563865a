"""Writes out as text what Word draws from settings: the state of forms, and the numbers of table rows."""

from typing import Any

from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.text.paragraph import Paragraph

from rag_assets.parsing.inline import symbol_tick, tick

_VALUE = qn("w:val")
_ON = "[not(@*='0' or @*='false')]"


def text_node(text: str) -> Any:
    node = OxmlElement("w:t")
    node.text = text
    return node


def write_forms(body: Any) -> None:
    for field in body.xpath(".//w:ffData[w:checkBox or w:ddList]"):
        if field.find(qn("w:checkBox")) is not None:
            states = [*field.iter(qn("w:checked")), *field.iter(qn("w:default"))]
            shown = tick(bool(states) and states[0].get(_VALUE) not in ("0", "false"))
        else:
            choices = [*field.iter(qn("w:result")), *field.iter(qn("w:default"))]
            entries = [entry.get(_VALUE) for entry in field.iter(qn("w:listEntry"))]
            shown = "".join(entries[int(choices[0].get(_VALUE)) if choices else 0 :][:1])
        field.getparent().addprevious(text_node(shown))
    # docling would give a paragraph one state, however many boxes it has.
    ticked = set(body.xpath(f".//w14:checkbox[w14:checked{_ON}]"))
    for box in body.xpath(".//w14:checkbox"):
        for node in list(box.getparent().getparent().iter(qn("w:t"), qn("w:sym")))[:1]:
            node.getparent().replace(node, text_node(tick(box in ticked).strip()))
        box.getparent().remove(box)
    for symbol in body.xpath(".//w:sym[@w:char]"):
        if shown := symbol_tick(symbol.get(qn("w:font"), ""), chr(int(symbol.get(qn("w:char")), 16))) or "":
            symbol.getparent().replace(symbol, text_node(shown))


def write_row_numbers(backend: Any) -> None:
    """Types in the automatic number of each cell that is one paragraph, which docling loses if it has no text."""
    source = backend.docx_obj
    cells = set(source.element.body.xpath(".//w:tc[count(w:p) = 1]/w:p[w:pPr/w:numPr or w:pPr/w:pStyle]"))
    for element in source.element.body.xpath(".//w:p[w:pPr/w:numPr or w:pPr/w:pStyle]") if cells else ():
        paragraph = Paragraph(element, source)
        number, level = backend._get_numId_and_ilvl(paragraph)
        if not number or backend._get_level_num_fmt(number, level := level or 0) in (None, "bullet", "none"):
            continue
        backend._get_list_counter(number, level)
        if element in cells and not paragraph.text.strip():
            paragraph.add_run(backend._build_enum_marker(number, level))
            element.pPr.get_or_add_numPr().get_or_add_numId().val = 0
    backend.list_counters.clear()
