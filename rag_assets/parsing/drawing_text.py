"""The text of Office drawings: shapes, text boxes and SmartArt."""

from typing import Any

DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"


def drawing_paragraphs(root: Any) -> list[list[str]]:
    """Each paragraph as its runs of text."""
    return [
        [node.text or "\n" * (node.tag == f"{DRAWING}br") for node in paragraph.iter(f"{DRAWING}t", f"{DRAWING}br")]
        for paragraph in root.iter(f"{DRAWING}p")
    ]
