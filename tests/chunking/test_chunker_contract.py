"""What must hold for every chunker."""

from pkgutil import resolve_name

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from rag_assets.chunking.chunkers import CHUNKERS
from rag_assets.chunking.contract import ChunkOptions, ChunkSource
from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.text import markdown
from rag_runtime.sentences import sentences
from tests.project import prose


def chunked(name, document, options):
    distances = np.random.default_rng(0).random(max(0, len(sentences(document.text)) - 1), np.float32)
    return resolve_name(CHUNKERS[name].function)(ChunkSource(document, "Title", distances), options)


FRAGMENTS = [
    "word ", "Another one. ", "ha", "ha " * 90, "x" * 700, "\n", "\n\n", " " * 600, "\t", "\n# Heading\n", "\n## Two\n",
    "\n\n| a | b |\n|---|---|\n" + "| 1 | 2 |\n" * 30, "\n```\ncode()\n```\n", "这是一句话。", "é😀", "- item\n", prose(1, 9),
]  # fmt: skip


@pytest.mark.parametrize("name", CHUNKERS)
@settings(max_examples=120)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join), st.sampled_from([(32, 0), (100, 40), (512, 64)]))
@example("ab" * 3000 + " The end.", (512, 64))
@example("Same sentence. " * 400, (100, 40))
def test_chunks_are_ordered_bounded_spans_that_lose_no_text(name, source, sizes):
    document = markdown.parse(b"Start. " + source.encode(), ParseOptions(("utf_8",)))
    options, text = ChunkOptions(*sizes), document.text
    chunks = chunked(name, document, options)

    spans = [(chunk.start, chunk.end) for chunk in chunks]
    assert spans == sorted(set(spans))
    covered = np.zeros(len(text), bool)
    for start, end in spans:
        assert 0 <= start < end <= len(text)
        assert end - start <= options.size * (2 if name == "semantic" else 1)
        assert text[start:end] == text[start:end].strip()
        covered[start:end] = True
    assert "".join(text[at] for at in np.flatnonzero(~covered)).strip() == ""
    assert chunks == chunked(name, document, options)
