"""Reads the text of Office drawings: shapes, text boxes and SmartArt."""

from collections.abc import Container
from typing import Any

from rag_assets.parsing.inline import Look, Run, as_shown, looks_in

DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"


def drawing_paragraphs(root: Any) -> list[list[str]]:
    """Returns each paragraph as its runs of text, as they are shown."""
    return [as_shown(_runs(paragraph, ())[1]) for paragraph in root.iter(f"{DRAWING}p")]


def rewrite_as_shown(root: Any, hidden: Container[Any]) -> set[str]:
    """Rewrites the text in place, without the `hidden` runs. Returns the looks that it had."""
    seen: set[str] = set()
    for paragraph in root.iter(f"{DRAWING}p"):
        nodes, runs = _runs(paragraph, hidden)
        seen |= looks_in(runs)
        for node, text in zip(nodes, as_shown(runs), strict=True):
            if node.tag == f"{DRAWING}t":
                node.text = text
        for style in paragraph.iter(f"{DRAWING}rPr"):
            style.attrib.pop("baseline", None)
    return seen


def _runs(paragraph: Any, hidden: Container[Any]) -> tuple[list[Any], list[Run]]:
    nodes = list(paragraph.iter(f"{DRAWING}t", f"{DRAWING}br"))
    return nodes, [
        Run("\n") if node.tag == f"{DRAWING}br" else Run(node.text or "", _look(node.getparent(), hidden))
        for node in nodes
    ]


def _look(run: Any, hidden: Container[Any]) -> Look:
    if run in hidden:
        return "hidden"
    if (style := run.find(f"{DRAWING}rPr")) is None:
        return "plain"
    if style.get("strike", "noStrike") != "noStrike":
        return "struck"
    shift = float(style.get("baseline", "0").rstrip("%"))
    return "raised" if shift > 0 else "lowered" if shift < 0 else "plain"
