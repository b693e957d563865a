import os
import shutil
import struct
import zlib
from pathlib import Path

import numpy as np
import pymupdf
import pytest
from PIL import Image, ImageOps

from rag_assets.parsing import image, pdf, tools
from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.pdf.rendering import render_for_ocr
from rag_runtime.store.local_files import LocalFiles
from tests.parsing.pdf_samples import Text, draw, encoded, lines, photograph, printed, scanned, table_row

OPTIONS = ParseOptions()
TESSERACT = shutil.which("tesseract")
SENTENCE = "The heron stood in the shallow water until noon."


def note(text=SENTENCE, dpi=200):
    return printed([Text(20, 30, text)], dpi=dpi, width=280, height=60)


def install_tesseract(folder, monkeypatch, before=""):
    """The real program, behind a script that can fail first."""
    script = folder / "tesseract"
    script.write_text(f'#!/bin/sh\n{before}\nexec {TESSERACT} "$@"\n')
    script.chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_a_turned_scan_is_read_with_boxes_on_the_displayed_page(turn):
    original = draw([Text(20, 30, SENTENCE)])
    original[0].set_cropbox((0, 0, 280, 60))
    original[0].set_rotation(turn)
    document = pdf.parse(scanned(note().rotate(-turn, expand=True)).tobytes(), OPTIONS)
    assert (document.text, document.warnings) == (SENTENCE, [])
    assert document.boxes[0][2:] == pytest.approx(pdf.parse(original.tobytes(), OPTIONS).boxes[0][2:], abs=4)


def test_lines_that_run_down_the_page_keep_their_order():
    texts = ["The heron stood in the shallow water", "until noon and then flew over the weir", "to the meadow."]
    page = printed(lines(texts, x=30, y=50, size=16), width=340, height=120).rotate(-90, expand=True)
    assert pdf.parse(scanned(page).tobytes(), OPTIONS).text == " ".join(texts)


def test_a_crooked_table_keeps_its_rows():
    rows = [("Region", "2023", "2024"), ("North shore", "1,204", "7"), ("Inland", "88", "950"), ("Islands", "4", "316")]
    page = printed([cell for at, row in enumerate(rows) for cell in table_row(30 + 16 * at, *row)], height=110)
    crooked = page.rotate(1, Image.Resampling.BICUBIC, fillcolor=255)
    assert pdf.parse(scanned(crooked).tobytes(), OPTIONS).text.splitlines() == [" | ".join(row) for row in rows]


def test_a_stamp_on_a_scan_is_kept_once_and_pages_stay_in_order():
    file = scanned(note(), note("The otter swam under the bridge."), note("Nobody saw the vole again."))
    file[1].insert_text((20, 48), "Exhibit lI0O")
    document = pdf.parse(file.tobytes(), OPTIONS)
    assert [document.text[start:end].split() for start, end, _ in document.pages] == [
        text.split()
        for text in (SENTENCE, "The otter swam under the bridge. Exhibit lI0O", "Nobody saw the vole again.")
    ]


@pytest.mark.parametrize("first", [b"E000", b"0022"], ids=["private use", "shifted letters"])
def test_a_text_layer_of_garbage_is_replaced(first):
    file = pymupdf.open()
    page = file.new_page(width=280, height=70)
    page.insert_font("embedded", fontbuffer=pymupdf.Font("tiro").buffer)
    page.insert_text((20, 30), f"{SENTENCE}\n{SENTENCE}", fontname="embedded")
    unicode_map = int(file.xref_get_key(page.get_fonts()[0][0], "ToUnicode")[1].split()[0])
    ranges = b"1 begincodespacerange <0000> <FFFF> endcodespacerange 1 beginbfrange <0000> <00FF> <%s> endbfrange"
    file.update_stream(unicode_map, ranges % first)
    assert pdf.parse(file.tobytes(), OPTIONS).text.split() == 2 * SENTENCE.split()


def test_a_photograph_gives_no_text():
    document = pdf.parse(scanned(photograph()).tobytes(), OPTIONS)
    assert (document.text, document.awaits, document.incomplete) == ("", [], False)
    assert "no text on page 1" in document.warnings[0]


def on_its_side():
    exif = Image.Exif()
    exif[0x0112] = 6
    return encoded(note().rotate(90, expand=True), "JPEG", exif=exif)


def transparent(ink):
    picture = Image.new("RGBA", note().size, ink)
    picture.putalpha(ImageOps.invert(note()))
    return encoded(picture)


@pytest.mark.parametrize(
    ("make", "dpi"),
    [
        (on_its_side, 200),
        (lambda: encoded(note().convert("CMYK"), "JPEG"), 200),
        (lambda: transparent("black"), 200),
        (lambda: transparent("white"), 200),
        (lambda: encoded(Image.fromarray(np.asarray(note(), np.uint16) * 200 + 5000)), 200),
        (lambda: encoded(note(dpi=80)), 80),
    ],
    ids=["exif", "cmyk", "black ink", "white ink", "16-bit", "low resolution"],
)
def test_images_as_people_save_them(make, dpi):
    document = image.parse(make(), OPTIONS)
    assert document.text == SENTENCE
    assert document.boxes[0][3:5] == pytest.approx((20 * dpi / 72, 23 * dpi / 72), abs=4)


def test_each_page_of_a_tiff_is_read_and_a_cut_one_is_refused():
    data = encoded(note(), "TIFF", save_all=True, append_images=[note("Nobody saw the vole.")], compression="tiff_lzw")
    document = image.parse(data, OPTIONS)
    assert [(document.text[start:end], page) for start, end, page in document.pages] == [
        (SENTENCE, 1),
        ("Nobody saw the vole.", 2),
    ]
    for length in range(10, len(data) - 40, 97):
        with pytest.raises(UnreadableFileError, match="cut off"):
            image.parse(data[:length], ParseOptions(ocr=False))


def claiming(side):
    data = encoded(note())
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: b"<html>Not found</html>", "not a PNG"),
        (lambda: encoded(note())[:900], "cut off"),
        (lambda: encoded(note(), "JPEG")[:2000], "cut off"),
        (lambda: claiming(13_000), "limit of 150,000,000 pixels"),
        (lambda: claiming(100_000), "limit of 150,000,000 pixels"),
    ],
)
def test_unreadable_images_give_a_reason(make, reason):
    with pytest.raises(UnreadableFileError, match=reason):
        image.parse(make(), OPTIONS)


def test_too_many_pages_are_refused(monkeypatch):
    monkeypatch.setattr("rag_assets.parsing.page_limits.MOST_PAGES", 1)
    tiff = encoded(note(), "TIFF", save_all=True, append_images=[note()])
    for parser, data in [(image, tiff), (pdf, draw([], []).tobytes())]:
        with pytest.raises(UnreadableFileError, match="limit of 1 pages"):
            parser.parse(data, OPTIONS)


def test_a_huge_page_is_rendered_at_a_bounded_size():
    file = pymupdf.open()
    assert render_for_ocr(file.new_page(width=14_400, height=14_400)).image.size == (6000, 6000)


def test_with_ocr_off_nothing_is_awaited():
    document = image.parse(encoded(note()), ParseOptions(ocr=False))
    assert (document.text, document.awaits) == ("", [])
    assert "RAG_OCR=true" in document.warnings[0]


def test_a_missing_language_is_awaited_until_it_is_installed(tmp_path, monkeypatch):
    english = Path(tools.ask_tesseract("--list-langs").split('"')[1], "eng.traineddata")
    (tmp_path / english.name).symlink_to(english)
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))
    options = ParseOptions(ocr_languages="eng,deu")
    document = image.parse(encoded(note()), options)
    assert "tesseract-ocr-deu" in document.warnings[0]
    assert [tools.is_available(tool) for tool in document.awaits] == [False]
    (tmp_path / "deu.traineddata").symlink_to(english)
    assert tools.is_available(document.awaits[0])
    assert image.parse(encoded(note()), options).text == SENTENCE


def test_results_are_cached_but_faults_and_damaged_entries_are_not(tmp_path, monkeypatch):
    data, options = scanned(note()).tobytes(), ParseOptions(cache=LocalFiles(tmp_path))
    install_tesseract(tmp_path, monkeypatch, before='[ -n "$DIE" ] && [ $# -gt 1 ] && kill -9 $$')
    os.environ["DIE"] = "1"
    killed = pdf.parse(data, options)
    assert killed.incomplete and "killed on page 1" in killed.warnings[0]
    del os.environ["DIE"]
    first = pdf.parse(data, options)
    os.environ["DIE"] = "1"
    assert first.text == SENTENCE and pdf.parse(data, options) == first
    (entry,) = tmp_path.rglob("*.json")
    entry.write_text(entry.read_text().replace("heron", "egret"))
    assert pdf.parse(data, options).incomplete


def test_a_scan_is_read_on_a_later_run_once_tesseract_is_there(project, tmp_path, monkeypatch):
    file = draw(lines(["The otter swam under the bridge."]))
    file.insert_pdf(scanned(note()))
    project.put("survey.pdf", file.tobytes())
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "Tesseract is not installed" in str(project.index())
    install_tesseract(tmp_path, monkeypatch)
    project.index()
    assert SENTENCE in project.open().text("survey.pdf")
