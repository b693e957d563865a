"""Writes the English word list from SCOWL's, as Debian's `wamerican` and `wbritish` packages install them."""

import gzip
from pathlib import Path

from anyascii import anyascii

SOURCES = [Path("/usr/share/dict/american-english"), Path("/usr/share/dict/british-english")]
TARGET = Path(__file__).parent.parent / "rag_runtime/english/words.txt.gz"

entries = {anyascii(word) for source in SOURCES for word in source.read_text("utf-8").split()}
# Possessives add nothing, and people type contractions without their apostrophes.
words = {word.replace("'", "") for word in entries if not word.endswith("'s")}
TARGET.write_bytes(gzip.compress("\n".join(sorted(words)).encode(), mtime=0))
