"""Recognises the other formats that programs save under the names .doc, .ppt and .xls, and that Office opens."""

from rag_assets.parsing.formats import FORMATS, Format
from rag_assets.parsing.signatures import COMPOUND_FILE, WEB_PAGE, ZIP, mislabelled, refuse_encrypted


def real_format(data: bytes, name: str) -> Format | None:
    """Returns the format to read the file as, or None if it is what its name says."""
    if data.startswith(COMPOUND_FILE):
        refuse_encrypted(data)
        return None
    if data.startswith(ZIP):
        return FORMATS[f".{name}x"]
    if data.startswith(b"{\\rtf"):
        return FORMATS[".rtf"]
    if WEB_PAGE.match(data):
        return FORMATS[".html"]
    if name == "xls" and b"\t" in data[:4096] and not data.lstrip().startswith(b"<"):
        return FORMATS[".tsv"]
    raise mislabelled("text or data of another kind", name.upper())
