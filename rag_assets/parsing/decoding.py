"""Bytes to text."""

import math

from charset_normalizer import from_bytes

from rag_assets.parsing.contract import ParseOptions, UnreadableFileError

# A legacy code page reads any bytes as something, so its reading must also look like text.
MOST_MESS = 0.2


def decode(data: bytes, options: ParseOptions) -> str:
    """With no byte order mark, and with every kind of line end as a line feed."""
    # Any even number of bytes is valid UTF-16, so without a mark it must show its many zero bytes.
    is_wide = data.count(0) > len(data) / 8
    encodings = [name for name in options.encodings if is_wide or not name.endswith(("_le", "_be"))]
    matches = from_bytes(data, threshold=math.inf, cp_isolation=encodings, preemptive_behaviour=False)
    for match in sorted(matches, key=lambda match: "utf_8" not in match.could_be_from_charset):
        text = str(match)
        if match.encoding in ("ascii", "utf_8") and not is_wide:
            text = text.replace("\0", "")  # a stray one, as a crash leaves in a log
        if (match.encoding.startswith(("utf", "ascii")) or match.chaos <= MOST_MESS) and "\0" not in text:
            return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    raise UnreadableFileError(
        f"It is not text in any of {', '.join(options.encodings)}. "
        "Save it as UTF-8, or name its encoding in RAG_ENCODINGS."
    )
