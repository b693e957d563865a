"""Tells what a file really is from its first bytes, so that a mislabelled one gets a true reason."""

import re

from rag_assets.parsing.contract import UnreadableFileError

LOCKED = "It is locked with a password or by rights management. Save an unlocked copy."
ZIP = b"PK\x03\x04"
COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"  # Office 97-2003, and newer files once they are encrypted
_OLD_OFFICE = {"WordDocument": "Word (.doc)", "Workbook": "Excel (.xls)", "PowerPoint Document": "PowerPoint (.ppt)"}
_SIGNATURES = {
    b"%PDF-": "a PDF (.pdf)",
    b"\x89PNG": "a PNG image (.png)",
    b"\xff\xd8\xff": "a JPEG image (.jpg)",
    b"II*\0": "a TIFF image (.tif)",
    b"MM\0*": "a TIFF image (.tif)",
    b"{\\rtf": "an RTF document (.rtf)",
    b"\x1f\x8b": "a gzip archive (.gz)",
    ZIP: "an Office file, an EPUB or another ZIP archive",
}
WEB_PAGE = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html|table)[\s>]", re.IGNORECASE)


def mislabelled(seems: str, expected: str) -> UnreadableFileError:
    return UnreadableFileError(
        f"It seems to be {seems}, not {expected}. Give it the extension of its real format, or save it as {expected}."
    )


def refuse_encrypted(data: bytes) -> None:
    if "EncryptedPackage".encode("utf_16_le") in data:
        raise UnreadableFileError(LOCKED)


def refuse_other_formats(data: bytes, expected: str, *, is_archive: bool = False) -> None:
    if data.startswith(COMPOUND_FILE):
        refuse_encrypted(data)
        program = next((name for stream, name in _OLD_OFFICE.items() if stream.encode("utf_16_le") in data), "Office")
        raise UnreadableFileError(
            f"It seems to be an old binary {program} file, not {expected}. "
            "Give it the extension of its real format, or save it in the current one."
        )
    for signature, seems in _SIGNATURES.items():
        if data.startswith(signature) and not (is_archive and signature == ZIP):
            raise mislabelled(seems, expected)
    if expected not in ("HTML", "text") and WEB_PAGE.match(data):
        raise mislabelled("a web page (.html)", expected)
