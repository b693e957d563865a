"""Builds small files of every format. `SAMPLES` holds the same content in each."""

import json
import shutil
import subprocess
from functools import cache
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import openpyxl
import pptx
import pymupdf
import pytest
from PIL import Image

from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.formats import FORMATS

TITLE = "River survey"
OPENING = "The team measured the depth of the river at every bridge along the valley."
SECTION = "Results"
TABLE = [["Bridge", "Depth", "Width"], ["North", "12", "140"], ["Middle", "15", "165"], ["South", "18", "190"]]
CLOSING = "The water was deepest near the southern end of the valley in the spring."


def parse(extension, data):
    return FORMATS[extension].parse(data, ParseOptions())


def blocks(document):
    return [(block.kind, document.text[block.start : block.end]) for block in document.blocks]


def saved(file, **options):
    stream = BytesIO()
    file.save(stream, **options)
    return stream.getvalue()


def zipped(members):
    stream = BytesIO()
    with ZipFile(stream, "w", ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def edited(data, name, old, new):
    with ZipFile(BytesIO(data)) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    assert old in members[name]
    return zipped(members | {name: members[name].replace(old, new)})


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def epub(chapters, extra=None):
    """The manifest and the archive list the chapters backwards, so only the spine has their order."""
    numbers = range(len(chapters))
    manifest = "".join(f'<item id="c{number}" href="part%20{number}.xhtml"/>' for number in reversed(numbers))
    spine = "".join(f'<itemref idref="c{number}"/>' for number in numbers)
    members = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfiles><rootfile full-path="book/package.opf"/></rootfiles></container>',
        "book/package.opf": f'<package xmlns="http://www.idpf.org/2007/opf"><metadata><title>{TITLE}</title></metadata><manifest>{manifest}</manifest><spine>{spine}</spine></package>',
    }
    pages = {f"book/part {number}.xhtml": chapters[number] for number in reversed(numbers) if chapters[number]}
    return zipped(members | pages | (extra or {}))


def _fill(table):
    for row, texts in enumerate(TABLE):
        for column, text in enumerate(texts):
            table.cell(row, column).text = text


def _docx():
    file = docx.Document()
    file.add_heading(TITLE, 0)
    file.add_paragraph(OPENING)
    file.add_heading(SECTION, 1)
    _fill(file.add_table(4, 3))
    file.add_paragraph(CLOSING)
    return saved(file)


def _pptx():
    file = pptx.Presentation()
    first, second = file.slides.add_slide(file.slide_layouts[1]), file.slides.add_slide(file.slide_layouts[5])
    first.shapes.title.text, first.placeholders[1].text, second.shapes.title.text = TITLE, OPENING, SECTION
    second.shapes.add_textbox(0, 6_000_000, 8_000_000, 500_000).text = CLOSING
    _fill(second.shapes.add_table(4, 3, 0, 2_000_000, 8_000_000, 2_000_000).table)
    return saved(file)


def _html_chapters():
    rows = [
        f"<tr>{''.join(f'<{tag}>{cell}</{tag}>' for cell in row)}</tr>"
        for tag, row in zip(["th", "td", "td", "td"], TABLE, strict=True)
    ]
    return [f"<h1>{TITLE}</h1><p>{OPENING}</p>", f"<h2>{SECTION}</h2><table>{''.join(rows)}</table><p>{CLOSING}</p>"]


def _markdown():
    rows = [f"| {' | '.join(row)} |" for row in [TABLE[0], ["---"] * 3, *TABLE[1:]]]
    return "\n\n".join([f"# {TITLE}", OPENING, f"## {SECTION}", "\n".join(rows), CLOSING]).encode()


_SHEET = [[TITLE], [OPENING], [], [SECTION], *TABLE, [], [CLOSING]]


def _delimited(delimiter):
    return "\n".join(map(delimiter.join, _SHEET)).encode()


def _pdf(pages=2):
    file = pymupdf.open()
    page = file.new_page(width=520, height=420)
    page.insert_text((50, 80), TITLE, fontsize=26, fontname="hebo")
    page.insert_text((50, 120), OPENING, fontsize=11)
    if pages == 2:
        page = file.new_page(width=520, height=420)
    page.insert_text((50, 170), SECTION, fontsize=18, fontname="hebo")
    for row, texts in enumerate(TABLE):
        for column, text in enumerate(texts):
            page.insert_text((50 + 120 * column, 205 + 16 * row), text, fontsize=11, fontname="helv" if row else "hebo")
    page.insert_text((50, 300), CLOSING, fontsize=11)
    return file


def _image(kind, pages=1):
    first, *rest = [Image.open(BytesIO(page.get_pixmap(dpi=200, colorspace="gray").tobytes())) for page in _pdf(pages)]
    return saved(first, format=kind, dpi=(200, 200), **({"save_all": True, "append_images": rest} if rest else {}))


def _html():
    return "".join(_html_chapters()).encode()


def _rst():
    rule = "====== ===== ====="
    head, *rows = [f"{one:7}{two:6}{three}" for one, two, three in TABLE]
    table = "\n".join([rule, head, rule, *rows, rule])
    return "\n\n".join([f"{TITLE}\n{'=' * 12}", OPENING, f"{SECTION}\n{'-' * 7}", table, CLOSING]).encode()


def notebook(*cells):
    return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells}).encode()


@cache
def converted(data, source, target):
    """Returns the file as LibreOffice saves it in another format."""
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")
    with TemporaryDirectory() as folder:
        Path(folder, f"file.{source}").write_bytes(data)
        profile = f"-env:UserInstallation={Path(_PROFILE.name).as_uri()}"
        subprocess.run(
            ["soffice", profile, "--headless", "--convert-to", target, f"file.{source}"], cwd=folder, check=True
        )
        return Path(folder, f"file.{target}").read_bytes()


_PROFILE = TemporaryDirectory()
SAMPLES = {
    "bmp": lambda: _image("BMP"),
    "doc": lambda: converted(_docx(), "docx", "doc"),
    "notebook": lambda: notebook({"cell_type": "markdown", "metadata": {}, "source": _markdown().decode()}),
    "odp": lambda: converted(_pptx(), "pptx", "odp"),
    "ods": lambda: converted(SAMPLES["xlsx"](), "xlsx", "ods"),
    "odt": lambda: converted(_docx(), "docx", "odt"),
    "ppt": lambda: converted(_pptx(), "pptx", "ppt"),
    "rst": _rst,
    "rtf": lambda: converted(_docx(), "docx", "rtf"),
    "webp": lambda: _image("WEBP"),
    "xls": lambda: converted(SAMPLES["xlsx"](), "xlsx", "xls"),
    "csv": lambda: _delimited(","),
    "docx": _docx,
    "epub": lambda: epub(_html_chapters()),
    "html": _html,
    "jpeg": lambda: _image("JPEG"),
    "markdown": _markdown,
    "pdf": lambda: _pdf().tobytes(),
    "png": lambda: _image("PNG"),
    "pptx": _pptx,
    "tiff": lambda: _image("TIFF", pages=2),
    "tsv": lambda: _delimited("\t"),
    "txt": lambda: "\n\n".join([TITLE, OPENING, SECTION, "\n".join(map(" ".join, TABLE)), CLOSING]).encode(),
    "xlsx": lambda: saved(workbook(Survey=_SHEET)),
}
