"""Opens the ZIP archive that an Office file or an EPUB is, within limits, or says why it cannot be read."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from lxml import etree

from rag_assets.parsing.contract import UnreadableFileError
from rag_assets.parsing.formats import MB
from rag_assets.parsing.signatures import ZIP, mislabelled, refuse_other_formats
from rag_runtime.errors import RagError

MOST_MEMBERS = 50_000
LARGEST_UNPACKED = 2048 * MB
LARGEST_MARKUP = 256 * MB  # it is held as a tree, at several times its size
_MARKUP = (".xml", ".rels", ".xhtml", ".html", ".htm", ".opf")
_MARKS = {  # how a member's name starts, to the format that has such a member
    "word/document": "DOCX",
    "ppt/presentation": "PPTX",
    "xl/workbook.xml": "XLSX",
    "xl/workbook.bin": "XLSB",
    "META-INF/container.xml": "EPUB",
    "META-INF/manifest.xml": "OpenDocument",
}
_DAMAGED = "It is cut off or damaged. Download or copy it again."


@contextmanager
def open_archive(data: bytes, expected: str, streamed: str = "xl/worksheets/") -> Iterator[ZipFile]:
    """Yields the archive. The members whose names start with `streamed` are never held whole, so they may be larger.

    A library's failure inside the block becomes a reason too, without its message, which may quote the file.
    """
    refuse_other_formats(data, expected, is_archive=True)
    if not data.startswith(ZIP):
        raise mislabelled("text or data of another kind", expected)
    try:
        with ZipFile(BytesIO(data)) as archive:
            _check_limits(archive, streamed)
            _check_format(archive, expected)
            if archive.testzip():  # in small steps, so a member that understates its size is caught cheaply
                raise UnreadableFileError(_DAMAGED)
            if expected != "EPUB":
                _refuse_entities(archive)
            yield archive
    except (BadZipFile, EOFError, zlib.error) as error:
        raise UnreadableFileError(_DAMAGED) from error
    except (RagError, MemoryError, ImportError):
        raise
    except Exception as error:
        raise UnreadableFileError(
            f"Its contents are damaged, or not valid {expected} ({type(error).__name__}). Open it and save it again."
        ) from error


def parse_xml(data: bytes) -> Any:
    return etree.fromstring(data, etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True))


def _check_limits(archive: ZipFile, streamed: str) -> None:
    members = archive.infolist()
    if len(members) > MOST_MEMBERS:
        raise UnreadableFileError(f"It has more than the limit of {MOST_MEMBERS:,} parts. Split it.")
    if sum(member.file_size for member in members) > LARGEST_UNPACKED:
        raise UnreadableFileError(f"It unpacks to more than the limit of {LARGEST_UNPACKED // MB:,} MB. Split it.")
    held = [member for member in members if not member.filename.startswith(streamed)]
    if sum(member.file_size for member in held if member.filename.lower().endswith(_MARKUP)) > LARGEST_MARKUP:
        raise UnreadableFileError(f"Its text unpacks to more than the limit of {LARGEST_MARKUP // MB} MB. Split it.")
    if any(member.flag_bits & 1 for member in members):
        raise UnreadableFileError("It is a ZIP archive locked with a password. Save an unlocked copy.")
    if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members):
        raise UnreadableFileError("It is compressed in a way that its format does not allow. Save it again.")


def _check_format(archive: ZipFile, expected: str) -> None:
    names = archive.namelist()
    found = [kind for mark, kind in _MARKS.items() if any(name.startswith(mark) for name in names)]
    if found and expected not in found:
        raise mislabelled(found[0], expected)
    if not found and (expected in ("EPUB", "OpenDocument") or "[Content_Types].xml" not in names):
        raise mislabelled("a plain ZIP archive", expected)


def _refuse_entities(archive: ZipFile) -> None:
    for name in archive.namelist():
        if name.endswith((".xml", ".rels")):
            with archive.open(name) as member:
                if b"<!ENTITY" in member.read(4096):
                    raise UnreadableFileError("It declares XML entities, which Office files may not. Save it again.")
