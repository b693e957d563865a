"""Reads what lies over a PDF page's own content: comments, and the state of its form."""

from collections.abc import Iterator

import pymupdf

from rag_assets.parsing.inline import tick
from rag_assets.parsing.pdf.directions import Drawn
from rag_assets.parsing.pdf.page import Inset, holds_middle

_UNSHOWN = pymupdf.PDF_ANNOT_IS_HIDDEN | pymupdf.PDF_ANNOT_IS_NO_VIEW
_BOXES = (pymupdf.PDF_WIDGET_TYPE_CHECKBOX, pymupdf.PDF_WIDGET_TYPE_RADIOBUTTON)
_NOT_COMMENTS = (pymupdf.PDF_ANNOT_FREE_TEXT, pymupdf.PDF_ANNOT_REDACT)  # the first is printed on the page


def comments(source: pymupdf.Page) -> Iterator[Inset]:
    for annotation in source.annots() if source.first_annot else ():
        text = " ".join(annotation.info["content"].encode(errors="replace").decode().split())
        if text and annotation.type[0] not in _NOT_COMMENTS and not annotation.flags & _UNSHOWN:
            yield Inset(f"Comment: {text}", tuple(annotation.rect * source.rotation_matrix), "paragraph")


def with_form_states(source: pymupdf.Page, lines: list[Drawn]) -> list[Drawn]:
    """Returns the lines with each box's state in place of its symbol, and each list's choice in place of the list."""
    for widget in source.widgets() if source.first_widget else ():
        if widget.field_type in _BOXES:
            state = source.parent.xref_get_key(widget.xref, "AS")[1]
            is_on = widget.field_value not in ("Off", "", None, False) if state == "null" else state != "/Off"
            text = tick(is_on).strip()
        elif widget.field_type == pymupdf.PDF_WIDGET_TYPE_LISTBOX:
            kind, value = source.parent.xref_get_key(widget.xref, "V")
            text = value.strip("[]()").replace(")(", ", ") if kind == "array" else str(widget.field_value or "")
        else:
            continue
        flags = source.parent.xref_get_key(widget.xref, "F")[1]
        if flags.isdecimal() and int(flags) & _UNSHOWN:
            continue
        x0, y0, x1, y1 = box = tuple(widget.rect)
        lines = [line for line in lines if not all(holds_middle(box, span["bbox"]) for span in line["spans"])]
        beside = [line["spans"][0] for line in lines if y0 - 2 < line["spans"][0]["origin"][1] - 3 < y1 + 2]
        alone: Drawn = {"size": 10, "origin": (x0, y1 - 2)}
        near = min(beside, key=lambda span: abs(span["bbox"][0] - x1), default=alone)
        # It reaches to its label, so that the two are read as one line.
        label = near.get("bbox", box)[0]
        right = label - 0.3 * near["size"] if 0 < label - x1 < 2 * near["size"] else x1
        span = {"text": text, "font": "", "flags": 0, "color": 0, "alpha": 255, "size": near["size"]}
        lines.append(
            {"dir": (1.0, 0.0), "spans": [span | {"bbox": (x0, y0, right, y1), "origin": (x0, near["origin"][1])}]}
        )
    return lines
