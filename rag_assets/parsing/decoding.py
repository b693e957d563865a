"""Turns bytes into text."""

import re
from typing import Any

import chardet
from chardet import EncodingEra

from rag_assets.parsing.contract import ParseOptions, UnreadableFileError

UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
# A list of prices has too few words to tell a language by, and would be taken for DOS Hebrew or for Polish. So rare
# encodings are ruled out, and the commonest wins where none is likely.
_IN_USE: dict[str, Any] = {
    "encoding_era": EncodingEra.MODERN_WEB | EncodingEra.LEGACY_ISO | EncodingEra.LEGACY_MAC,
    "exclude_encodings": ["utf-7", "hz", "iso8859-3", "iso8859-4", "iso8859-10", "iso8859-14"],
}
_PRIORS: dict[str | None, float] = {"Windows-1252": 0.01}
BLOB = "[binary data]"
# One long run, or lines of the width at which encoders wrap.
_BASE64 = re.compile(
    r"(?<![\w+/])(?:[A-Za-z0-9+/]{200,}+|(?:[A-Za-z0-9+/]{60,80}+\n[ \t]*+){4,}+(?:[A-Za-z0-9+/]++(?==|\n|\Z))?)={0,2}"
)


def decode(data: bytes, options: ParseOptions) -> str:
    """Returns the text with no byte order mark or stray zero bytes, and with every line end as a line feed."""
    choice: dict[str, Any] = {"include_encodings": [*UNICODE, *options.encodings]} if options.encodings else _IN_USE
    guesses = chardet.detect_all(
        data, ignore_threshold=True, max_bytes=len(data) + 1, no_match_encoding="utf-8", **choice
    )
    found = max(guesses, key=lambda guess: guess["confidence"] + _PRIORS.get(guess["encoding"], 0))
    try:
        # chardet names none for text with many control codes, such as a coloured log. Only zero bytes mean binary.
        text = data.decode(found["encoding"] or ("undefined" if b"\0" in data else "utf-8"))
    except UnicodeError:
        remedy = ", or name its encoding in RAG_ENCODINGS" * bool(options.encodings)
        raise UnreadableFileError(f"It is damaged, or not text. Save it again as UTF-8{remedy}.") from None
    return text.removeprefix("\ufeff").replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")


def without_blobs(text: str) -> str:
    """Returns the text with a short mark in place of each picture or file that is written out in base64."""

    def replaced(found: re.Match[str]) -> str:
        # A gene, a long number or a list of hashes is in one letter case.
        is_blob = found[0] != found[0].lower() and found[0] != found[0].upper()
        return BLOB + found[0][len(found[0].rstrip()) :] if is_blob else found[0]

    return _BASE64.sub(replaced, text)


def is_known_encoding(name: str) -> bool:
    try:
        chardet.detect(b"", include_encodings=[*UNICODE, name], no_match_encoding="utf-8")
    except ValueError:
        return False
    return True
