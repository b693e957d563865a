"""Bytes to text."""

from charset_normalizer import from_bytes

from rag_assets.parsing.contract import ParseOptions, UnreadableFileError


def decode(data: bytes, options: ParseOptions) -> str:
    """With no byte order mark, and with every kind of line end as a line feed."""
    match = from_bytes(data, cp_isolation=list(options.encodings), preemptive_behaviour=False).best()
    if match is None or "\0" in (text := str(match)):
        raise UnreadableFileError(
            f"It is not text in any of {', '.join(options.encodings)}. "
            "Save it as UTF-8, or name its encoding in RAG_ENCODINGS."
        )
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
