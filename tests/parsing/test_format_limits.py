"""A file past a limit is refused before it costs much, which a cap on memory checks."""

import subprocess
import sys
from io import BytesIO

import docx
import odfdo
import pytest

from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.formats import FORMATS, format_of
from tests.parsing.format_samples import converted, zipped

CAPPED = """
import resource, sys
from pathlib import Path
from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.formats import format_of
import psutil, rag_assets.parsing.opendocument.documents
resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + 400 * 1024**2,) * 2)
for path in sorted(Path(sys.argv[1]).iterdir()):
    try:
        format_of(path.name).parse(path.read_bytes(), ParseOptions())
    except UnreadableFileError as error:
        print(path.name, error)
"""
_URN = "urn:oasis:names:tc:opendocument:xmlns"


def open_document(content):
    return zipped({"META-INF/manifest.xml": "<m/>", "content.xml": content})


@pytest.mark.skipif(sys.platform != "linux", reason="The cap is Linux's.")
def test_small_files_that_would_grow_without_end(tmp_path):
    cell = '<t:table-cell t:number-columns-repeated="16000"><x:p>a</x:p></t:table-cell>'
    sheet = f'<t:table xmlns:t="{_URN}:table:1.0" xmlns:x="{_URN}:text:1.0"><t:table-row t:number-rows-repeated="999999">{cell}</t:table-row></t:table>'
    entities = "".join(f'<!ENTITY e{level} "{f"&e{level - 1};" * 10}">' for level in range(1, 11))
    files = {
        "cells.ods": (open_document(sheet), "filled cells"),
        "text.odt": (open_document(b" " * 300 * 1024**2), "limit of 256 MB"),
        "text.odp": (open_document(b" " * 300 * 1024**2), "limit of 256 MB"),
        "deep.json": (b"[" * 200_000, "nested deeper"),
        "many.json": (b"[" + b"[]," * 6_000_000 + b"1]", "5,000,000 values"),
        "many.ipynb": (b"[" + b"[]," * 6_000_000 + b"1]", "5,000,000 values"),
        "deep.xml": (b"<a>" * 200_000, "nested deeper"),
        "entities.xml": (f'<!DOCTYPE a [<!ENTITY e0 "ha">{entities}]><a>&e10;</a>'.encode(), "expands too far"),
        "deep.rtf": (b"{\\rtf1" + b"{" * 200_000, "nested too deeply"),
        "parts.eml": (b"Subject: a\nContent-Type: multipart/mixed; boundary=b\n\n" + b"--b\n\n" * 200_000, "parts"),
        "many.mbox": (b"From a\n\n" * 200_000, "100,000 messages"),
        "huge.bmp": (
            b"BM" + bytes(8) + bytes([54, 0, 0, 0, 40, 0, 0, 0, 0, 0, 1, 0, 0, 0, 1, 0, 1, 0, 24]) + bytes(99),
            "pixels",
        ),
    }
    (folder := tmp_path / "files").mkdir()
    for name, (data, _) in files.items():
        (folder / name).write_bytes(data)
    ran = subprocess.run([sys.executable, "-c", CAPPED, folder], capture_output=True, text=True, check=True)
    reasons = dict(line.split(" ", 1) for line in ran.stdout.splitlines())
    assert [name for name, (_, reason) in files.items() if reason not in reasons.get(name, "")] == []


@pytest.mark.skipif(sys.platform == "win32", reason="It needs sparse files.")
def test_a_file_that_is_too_large_for_its_format_is_never_read(project):
    project.write(owls="Barn owls hunt voles.")
    for extension, kind in FORMATS.items():
        with project.put(f"large{extension}", b"").open("wb") as file:
            file.truncate(kind.largest + 1)
    summary = project.index()
    assert summary.parsed == 1 and len(summary.failures) == len(FORMATS)
    assert all("larger than the limit" in failure.reason for failure in summary.failures)


def test_an_odt_table_is_not_gone_through_again_for_each_cell(monkeypatch):
    source = docx.Document()
    source.sections[0].header.paragraphs[0].text = "Stock list"
    for number, row in enumerate(source.add_table(100, 2).rows):
        row.cells[0].text, row.cells[1].text = f"Part {number}", str(number * 7)
    source.save(saved := BytesIO())
    opened, original = [], odfdo.Table.__init__
    monkeypatch.setattr(odfdo.Table, "__init__", lambda *a, **k: opened.append(original(*a, **k)))
    text = format_of("a.odt").parse(converted(saved.getvalue(), "docx", "odt"), ParseOptions()).text
    assert "Part 99 | 693" in text and "Stock list" in text
    assert 0 < len(opened) < 20
