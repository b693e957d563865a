"""Reads a document's pages by OCR, several at once, and reports those that stay unread."""

import subprocess
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from PIL.Image import Image

from rag_assets.parsing import tools
from rag_assets.parsing.builder import DocumentBuilder
from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.ocr.reading import VERSION, Reading, read_picture
from rag_assets.parsing.ocr.tesseract import FAULTS
from rag_assets.parsing.page_list import page_list
from rag_assets.parsing.result_cache import ResultCache, pixel_digest
from rag_runtime.inference.session import core_count

_MOST_THREADS = 4  # files are parsed side by side too
_MOST_FAULTS_IN_A_ROW = 3


class Picture(NamedTuple):
    image: Image  # greyscale, as the page is displayed
    zoom: float  # pixels to a point


class Scan(NamedTuple):
    number: int
    reading: Reading
    pixels: tuple[int, int]
    zoom: float


def can_ocr(builder: DocumentBuilder, options: ParseOptions, what: str) -> bool:
    """Returns whether OCR can run, and otherwise reports that `what` stays unread."""
    missing = tools.missing_languages(options.ocr_languages) if options.ocr else None
    if missing == []:
        return True
    if not options.ocr:
        remedy = "OCR is off. Set RAG_OCR=true"
    elif missing is None:
        remedy = "Tesseract is not installed, or does not start. Install it (apt install tesseract-ocr)"
    else:
        packs = " ".join(f"tesseract-ocr-{name.replace('_', '-')}" for name in missing)
        remedy = f"Tesseract lacks {', '.join(missing)}. Correct RAG_OCR_LANGUAGES, or add it (apt install {packs})"
    builder.warnings.append(f"OCR is needed for {what}, but {remedy}, and index again.")
    if options.ocr:
        builder.awaits.add(tools.ocr_tool(options.ocr_languages))
    return False


def read_scans(
    builder: DocumentBuilder,
    options: ParseOptions,
    numbers: Sequence[int],
    render: Callable[[int], Picture | None],
    inset: Callable[[Collection[int]], str] | None = None,
) -> list[Scan]:
    """Reads whole pages or, given `inset` to name them in a warning, upright pictures within pages.

    `render` is called on this thread only, and gives None for one that it has reported itself.
    """
    named = inset or page_list
    if not numbers or not can_ocr(builder, options, named(numbers)):
        return []
    scans: list[Scan] = []
    unread = set(numbers)
    faults = 0
    try:
        for number, picture, future in _started(options, numbers, render, is_upright=bool(inset)):
            if picture and future:
                try:
                    reading, faults = future.result(), 0
                except FAULTS:
                    if (faults := faults + 1) == _MOST_FAULTS_IN_A_ROW:
                        break
                    continue
                scans.append(Scan(number, reading, picture.image.size, picture.zoom))
            unread.remove(number)
    except subprocess.SubprocessError:
        pass  # it died when asked for its version, so every page is unread
    if doubtful := [scan.number for scan in scans if scan.reading.doubtful and scan.reading.lines]:
        builder.warnings.append(
            f"OCR could not make out all of {named(doubtful)}. Check RAG_OCR_LANGUAGES, or scan it more sharply."
        )
    if unread:
        builder.incomplete = True
        builder.warnings.append(f"Tesseract failed or was killed on {named(unread)}. A later run will try again.")
    return scans


def report_textless(builder: DocumentBuilder, numbers: Sequence[int]) -> None:
    if numbers:
        builder.warnings.append(
            f"OCR found no text on {page_list(numbers)}. "
            "For a picture, set RAG_VISION_LLM to have it described; for text, check RAG_OCR_LANGUAGES."
        )


def _started(
    options: ParseOptions, numbers: Sequence[int], render: Callable[[int], Picture | None], *, is_upright: bool
) -> Iterator[tuple[int, Picture | None, Future[Reading] | None]]:
    """Renders only just ahead of Tesseract, so that few pictures are in memory."""
    languages = "+".join(tools.language_names(options.ocr_languages))
    cache = ResultCache(options.cache, "ocr", VERSION, languages, tools.ask_tesseract("--version").partition("\n")[0])

    def read(image: Image) -> Reading:
        pixels = pixel_digest(image) + " upright" * is_upright
        if cached := cache.get(pixels):
            return Reading.from_json(cached)
        cache.put(pixels, reading := read_picture(image, languages, is_upright))
        return reading

    threads = min(core_count(), _MOST_THREADS)
    running: deque[tuple[int, Picture | None, Future[Reading] | None]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for number in numbers:
            picture = render(number)
            running.append((number, picture, pool.submit(read, picture.image) if picture else None))
            if len(running) > threads:
                yield running.popleft()
        yield from running
