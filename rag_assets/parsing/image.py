"""Reads image files: their text by OCR, and their pictures through the vision model."""

from rag_assets.parsing.builder import DocumentBuilder
from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.image_frames import Frames, legible
from rag_assets.parsing.ocr.pages import Picture, read_scans, report_textless
from rag_assets.parsing.ocr.positions import positioned
from rag_assets.parsing.pdf.layout import write_pages
from rag_assets.parsing.pdf.page import Inset, Page
from rag_assets.parsing.pdf.title import choose_title
from rag_assets.parsing.result_cache import pixel_digest
from rag_assets.parsing.vision import Describer
from rag_runtime.document import ParsedDocument


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    builder, frames = DocumentBuilder(), Frames(data)
    numbers = range(1, len(frames) + 1)
    scans = {scan.number: scan for scan in read_scans(builder, options, numbers, lambda at: _picture(frames, at))}
    if not scans:
        frames.page(len(frames), "L")  # a cut-off file is better reported now than after Tesseract is installed
    pages = {number: Page(number, 0, []) for number in numbers}
    pages |= {at: positioned(scan.reading, at, scan.pixels, scan.zoom) for at, scan in scans.items()}
    if options.vision_llm:
        describer = Describer(options.vision_llm, options)
        for number, page in pages.items():
            if scans[number].reading.is_picture if number in scans else not builder.incomplete:
                image, zoom = frames.page(number, "RGB")
                if text := describer.describe(number, pixel_digest(image), image.copy):
                    page.insets.append(Inset(text, (0, 0, image.width / zoom, image.height / zoom)))
        describer.report(builder)
    report_textless(builder, [number for number in scans if pages[number].is_empty])
    write_pages(builder, list(pages.values()))
    return builder.build(title=choose_title("", list(pages.values())), page_count=len(frames))


def _picture(frames: Frames, number: int) -> Picture:
    image, zoom = frames.page(number, "L")
    image, larger = legible(image)
    return Picture(image, zoom * larger)
