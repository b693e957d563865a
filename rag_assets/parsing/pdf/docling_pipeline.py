"""Lays out a PDF's born-digital pages with docling's models. Scans and figures are read as they are without it."""

import io
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from itertools import groupby
from typing import Any

from rag_assets.parsing.builder import DocumentBuilder, Piece
from rag_assets.parsing.markup.parts import Part
from rag_assets.parsing.page_list import page_list
from rag_assets.parsing.pdf.layout import write_insets, write_pages
from rag_assets.parsing.pdf.page import Page
from rag_runtime.errors import RagError

_EXTRA_MODULES = ("docling_parse", "pypdfium2", "docling_ibm_models", "torchvision")
_WAY_OUT = "or set RAG_PDF_PARSER=pymupdf"


@cache
def load_converter() -> Any:
    if missing := [module for module in _EXTRA_MODULES if not find_spec(module)]:
        raise RagError(
            f"RAG_PDF_PARSER=docling cannot load docling's layout model without {', '.join(missing)}. "
            f"Run: pip install 'docling-slim[format-pdf,models-local]', {_WAY_OUT}."
        )
    try:
        from docling.datamodel.base_models import InputFormat
        from docling.datamodel.pipeline_options import PdfPipelineOptions
        from docling.document_converter import DocumentConverter, PdfFormatOption

        option = PdfFormatOption(pipeline_options=PdfPipelineOptions(do_ocr=False))
        converter = DocumentConverter([InputFormat.PDF], {InputFormat.PDF: option})
        converter.initialize_pipeline(InputFormat.PDF)
    except Exception as error:  # the hub, torch and transformers each have their own
        raise RagError(
            f"docling's layout model cannot be downloaded or loaded ({type(error).__name__}). Allow access to "
            f"huggingface.co, point DOCLING_ARTIFACTS_PATH at a copy of its models, {_WAY_OUT}."
        ) from error
    return converter


def write_with_docling(builder: DocumentBuilder, data: bytes, pages: Sequence[Page], scanned: Collection[int]) -> None:
    from docling_core.types.io import DocumentStream

    source = DocumentStream(name="document.pdf", stream=io.BytesIO(data))
    document = load_converter().convert(source, raises_on_error=False).document
    placed: dict[int, list[tuple[Part, list[Piece]]]] = defaultdict(list)
    laid_out: set[int] = set()
    for part, pieces in _parts(document):
        if pieces := [piece for piece in pieces if piece.page not in scanned]:
            placed[pieces[0].page].append((part, pieces))
            laid_out.update(piece.page for piece in pieces)
    for by_docling, run in groupby(pages, lambda page: page.number in laid_out):
        if not by_docling:
            write_pages(builder, list(run))
            continue
        for page in run:
            for part, pieces in placed[page.number]:
                builder.add_pieces(part.kind, pieces, level=part.level)
            write_insets(builder, page.number, page.insets)
    if missed := {page.number for page in pages if page.lines} - laid_out - set(scanned):
        builder.warnings.append(f"docling found no text on {page_list(missed)}, so the default parser was used there.")


def _parts(document: Any) -> Iterator[tuple[Part, list[Piece]]]:
    from rag_assets.parsing.markup.items import ItemReader

    reader = ItemReader(document, title_is_a_level=True)

    def walk(item: Any) -> Iterator[tuple[Part, list[Piece]]]:
        if item.content_layer.value == "furniture":  # running headers and footers
            return
        if not (places := getattr(item, "prov", None)):
            for child in item.children:
                yield from walk(child.resolve(document))
            return
        for part in reader.parts(item):
            # A paragraph that runs on has a place in each column, with the characters that are printed there.
            is_split = len(places) > 1 and part.text == getattr(item, "text", None)
            starts = [0, *(place.charspan[0] for place in places[1:])] if is_split else [0]
            pieces = []
            for place, start, end in zip(places, starts, [*starts[1:], None], strict=False):
                box = place.bbox.to_top_left_origin(document.pages[place.page_no].size.height)
                pieces.append(Piece(part.text[start:end], place.page_no, (box.l, box.t, box.r, box.b)))
            yield part, pieces

    return walk(document.body)
