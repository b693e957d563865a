"""Bytes to text."""

import re

import chardet

from rag_assets.parsing.contract import ParseOptions, UnreadableFileError

UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
# Windows-1252 reads almost any bytes as something. These are what damaged UTF-8 and other alphabets then look like.
_MISREAD = re.compile("â€|Ã[\xa1-\xbf]|[À-ÿ]{6}|(?:[‚ƒ][^\0-\x7f]){3}")


def decode(data: bytes, options: ParseOptions) -> str:
    """With no byte order mark or stray zero bytes, and with every kind of line end as a line feed."""
    encodings = [*UNICODE, *options.encodings]
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=encodings, no_match_encoding="utf-8")
    try:
        # chardet names none for text with many control codes, such as a coloured log. Only zero bytes mean binary.
        text = data.decode(found["encoding"] or ("undefined" if b"\0" in data else "utf-8"))
    except UnicodeError:
        text = None
    if text is None or (found["encoding"] == "Windows-1252" and _MISREAD.search(text)):
        raise UnreadableFileError(
            f"It is not sound text in UTF-8, UTF-16 or {', '.join(options.encodings)}. "
            "Save it again as UTF-8, or name its encoding in RAG_ENCODINGS."
        )
    return text.removeprefix("\ufeff").replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")


def is_known_encoding(name: str) -> bool:
    try:
        chardet.detect(b"", include_encodings=[*UNICODE, name], no_match_encoding="utf-8")
    except ValueError:
        return False
    return True
