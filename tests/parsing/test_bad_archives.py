import struct

import pytest

from rag_assets.parsing.contract import UnreadableFileError
from tests.parsing.format_samples import SAMPLES, edited, epub, parse, zipped

COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(504)


def encryption(path):
    return {"META-INF/encryption.xml": f'<encryption><CipherReference URI="{path}"/></encryption>'}


def stating_size(size):
    data = bytearray(zipped({"word/document.xml": " " * 100_000}))
    struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, size)
    return bytes(data)


BAD_FILES = [
    (".docx", COMPOUND_FILE + "EncryptedPackage".encode("utf_16_le"), "locked with a password"),
    (".docx", COMPOUND_FILE + "WordDocument".encode("utf_16_le"), "old binary Word"),
    (".xlsx", COMPOUND_FILE + "Workbook".encode("utf_16_le"), "old binary Excel"),
    (".epub", epub(["x"], encryption("book/part%200.xhtml")), "DRM"),
    (".pptx", SAMPLES["xlsx"](), "seems to be XLSX, not PPTX"),
    (".csv", SAMPLES["xlsx"](), "seems to be an Office file"),
    (".docx", b"%PDF-1.7", "seems to be a PDF"),
    (".xlsx", b"<html><table>", "seems to be a web page"),
    (".docx", zipped({"notes.txt": "x"}), "plain ZIP archive"),
    (".docx", zipped({"word/document.xml": "<broken"}), "not valid DOCX"),
    (".docx", stating_size(3 * 1024**3), "limit of 2,048 MB"),
    (".docx", stating_size(300 * 1024**2), "limit of 256 MB"),
    (".docx", stating_size(10), "cut off or damaged"),
    (
        ".xlsx",
        edited(SAMPLES["xlsx"](), "xl/workbook.xml", b"<workbook ", b'<!DOCTYPE w [<!ENTITY a "b">]><workbook '),
        "entities",
    ),
]


@pytest.mark.parametrize(("extension", "data", "reason"), BAD_FILES, ids=[case[2] for case in BAD_FILES])
def test_the_reason_is_true(extension, data, reason):
    with pytest.raises(UnreadableFileError, match=reason):
        parse(extension, data)


def test_scrambled_fonts_are_not_drm():
    assert parse(".epub", epub(["<p>Text</p>"], encryption("book/font.otf"))).text == "Text"
