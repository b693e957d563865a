"""What every parser owes, checked on the same content in each format."""

import random
import re
import shutil
from functools import cache

import pytest

from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.formats import FORMATS, SOURCE_CODE, format_of
from tests.parsing.format_samples import CLOSING, OPENING, SAMPLES, SECTION, TABLE, TITLE, blocks

BY_NAME = {kind.name: kind for kind in FORMATS.values()}
# These cannot hold a titled report with a table, and have tests of their own.
OTHERS = {"eml", "msg", "mbox", "json", "xml", *(kind.name for kind in FORMATS.values() if kind.module == SOURCE_CODE)}
IMAGES = {"png", "jpeg", "tiff", "webp", "bmp"}
BOOKS = {"xlsx", "xls", "ods"}
GRIDS = {"csv", "tsv", *BOOKS}
SLIDES = {"pptx", "ppt", "odp"}
TEXTS = {"csv", "tsv", "html", "markdown", "txt", "rst"}  # any beginning of one is a valid file
PAGE_COUNTS = dict.fromkeys(IMAGES, 1) | dict.fromkeys(["pdf", "tiff", *SLIDES], 2)


def formats(*, without=()):
    return pytest.mark.parametrize("name", sorted(set(SAMPLES) - set(without)))


@cache
def sample(name):
    return SAMPLES[name]()


@cache
def parsed(name):
    if name in IMAGES and not shutil.which("tesseract"):
        pytest.skip("Tesseract is not installed")
    return BY_NAME[name].parse(sample(name), ParseOptions())


def words(text):
    return re.findall(r"\w+", text)


def test_every_format_has_a_sample():
    assert set(SAMPLES) == set(BY_NAME) - OTHERS


def test_extensions_match_in_any_case():
    assert all(format_of(f"folder/Report{extension.upper()}") is kind for extension, kind in FORMATS.items())


@formats()
def test_all_text_is_there_once_in_reading_order(name):
    expected = [*["Survey"] * (name in BOOKS), TITLE, OPENING, SECTION, *map(" ".join, TABLE), CLOSING]
    assert words(parsed(name).text) == words(" ".join(expected))
    assert not parsed(name).warnings


@formats()
def test_blocks_are_ordered_with_only_white_space_between(name):
    document, position = parsed(name), 0
    for block in document.blocks:
        assert position <= block.start < block.end <= len(document.text)
        assert not document.text[position : block.start].strip()
        position = block.end
    assert not document.text[position:].strip()
    assert all(text == text.strip() for _, text in blocks(document))


@formats()
def test_a_sentence_is_one_block(name):
    paragraphs = {text.removeprefix("- ") for kind, text in blocks(parsed(name)) if kind == "paragraph"}
    assert {OPENING, CLOSING} <= paragraphs


@formats(without={*GRIDS, "txt"})
def test_headings(name):
    document = parsed(name)
    assert [text.lstrip("# ") for kind, text in blocks(document) if kind == "heading"] == [TITLE, SECTION]
    assert [block.level for block in document.blocks if block.kind == "heading"] == [1, 1 if name in SLIDES else 2]


@formats(without=GRIDS)
def test_title(name):
    assert parsed(name).title == TITLE


@formats(without={"txt"})
def test_a_table_has_a_header_and_one_row_a_line(name):
    found = dict(blocks(parsed(name)))
    assert words(found["table_header"]) == TABLE[0]
    assert [line.strip("| ").split(" | ") for line in found["table_rows"].split("\n")] == TABLE[1:]


@formats()
def test_pages(name):
    document, count = parsed(name), PAGE_COUNTS.get(name, 0)
    assert document.page_count == count
    for sentence, page in ((OPENING, 1), (CLOSING, count)):
        start = document.text.index(sentence)
        assert document.pages_of(start, start + len(sentence)) == ([page] if count else [])


@formats()
def test_the_same_bytes_give_the_same_document(name):
    assert parsed(name) == BY_NAME[name].parse(sample(name), ParseOptions())


@pytest.mark.parametrize("name", BY_NAME)
@pytest.mark.parametrize("data", [b"", random.Random(0).randbytes(4000)], ids=["empty", "garbage"])
def test_empty_files_and_garbage_are_refused(name, data):
    with pytest.raises(UnreadableFileError):
        BY_NAME[name].parse(data, ParseOptions())


@formats(without=TEXTS)
def test_a_cut_off_file_is_refused(name):
    with pytest.raises(UnreadableFileError, match=r"cut off|damaged"):
        BY_NAME[name].parse(sample(name)[: len(sample(name)) // 2], ParseOptions())
