"""The models are not run here: a converter that returns a prepared document stands in for them."""

from types import SimpleNamespace

import pytest
from docling_core.types.doc import BoundingBox, ContentLayer, DoclingDocument, ProvenanceItem, Size

from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.pdf import docling_pipeline, parse
from rag_assets.parsing.tools import require_pdf_parser
from rag_runtime import RagError
from tests.parsing.pdf_samples import BODY, lines, make_pdf


def place(page, start=0, end=0):
    box = BoundingBox(l=72, t=700, r=300, b=680, coord_origin="BOTTOMLEFT")
    return ProvenanceItem(page_no=page, bbox=box, charspan=(start, end))


def test_docling_items_keep_their_pages_and_no_page_is_lost(monkeypatch):
    layout = DoclingDocument(name="survey")
    for page in (1, 2, 3):
        layout.add_page(page, Size(width=612, height=792))
    layout.add_text("page_header", "Running header", prov=place(1), content_layer=ContentLayer.FURNITURE)
    layout.add_heading("Otters", prov=place(1))
    layout.add_text("text", "They swim at night.", prov=place(1, 0, 9)).prov.append(place(2, 10, 19))
    converter = SimpleNamespace(convert=lambda source, **options: SimpleNamespace(document=layout))
    monkeypatch.setattr(docling_pipeline, "load_converter", lambda: converter)
    document = parse(make_pdf(lines(["One"]), lines(["Two"]), lines([BODY])), ParseOptions(pdf_parser="docling"))
    assert document.text == f"Otters\n\nThey swim at night.\n\n{BODY}"
    assert [document.text[start:end] for start, end, _ in document.pages] == ["Otters\n\nThey swim", "at night.", BODY]
    assert document.blocks[0].kind == "heading" and document.boxes[0][2:] == (1, 72, 92, 300, 112)
    assert "page 3" in document.warnings[0]


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(docling_pipeline, "find_spec", lambda module: None)
    require_pdf_parser("pymupdf")
    with pytest.raises(RagError, match=r"docling-slim\[format-pdf,models-local\]"):
        require_pdf_parser("docling")
