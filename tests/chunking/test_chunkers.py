import random
from itertools import pairwise

import numpy as np
from langchain_text_splitters import RecursiveCharacterTextSplitter

from rag_assets.chunking import splitters
from rag_assets.chunking.contract import ChunkOptions, ChunkSource
from rag_assets.chunking.semantic import semantic
from rag_assets.chunking.structured import structured
from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.text import markdown
from rag_runtime.document import ParsedDocument
from rag_runtime.sentences import sentences
from tests.project import prose


def windows(source, size=512):
    document = markdown.parse(source.encode(), ParseOptions())
    chunks = structured(ChunkSource(document, document.title), ChunkOptions(size))
    return [(chunk.context, document.text[chunk.start : chunk.end]) for chunk in chunks]


def test_fixed_steps_by_size_less_overlap():
    text = "".join(random.Random(0).choices("abcdefgh", k=1200))
    assert [chunk[:2] for chunk in splitters.fixed(ChunkSource(ParsedDocument(text)), ChunkOptions())] == [
        (0, 512),
        (448, 960),
        (896, 1200),
    ]


def test_recursive_gives_langchains_texts():
    text = prose(3, 80)
    theirs = RecursiveCharacterTextSplitter(splitters.SEPARATORS, "end", chunk_size=512, chunk_overlap=64)
    assert [
        text[start:end] for start, end, _ in splitters.recursive(ChunkSource(ParsedDocument(text)), ChunkOptions())
    ] == theirs.split_text(text)


def test_semantic_breaks_at_the_largest_distance_but_not_under_the_floor():
    text = " ".join(f"This is sentence {number:02} of the thirty." for number in range(24))
    distances = np.full(23, 0.1, np.float32)
    distances[[0, 11]] = 0.9
    chunks = semantic(ChunkSource(ParsedDocument(text), "", distances), ChunkOptions(percentile=90))
    assert [text[start:end][17:19] for start, end, _ in chunks] == ["00", "12"]


def test_structured_stays_within_sections_and_names_them():
    assert windows("# Guide\n\n## Oven\n\nHeat it.\n\n### Fan\n\nTurn it on.\n\n## **Sink**\n\nRinse it.") == [
        ("Guide › Oven", "# Guide\n\n## Oven\n\nHeat it."),
        ("Guide › Oven › Fan", "### Fan\n\nTurn it on."),
        ("Guide › Sink", "## **Sink**\n\nRinse it."),
    ]


def test_structured_windows_are_whole_sentences_and_mostly_overlap():
    document = markdown.parse(prose(5, 200).encode(), ParseOptions())
    starts, ends = map(set, zip(*sentences(document.text), strict=True))
    chunks = structured(ChunkSource(document), ChunkOptions())
    assert all(chunk.start in starts and chunk.end in ends for chunk in chunks)
    assert sum(one.end > following.start for one, following in pairwise(chunks)) > 0.7 * len(chunks)


def test_a_long_table_goes_by_whole_rows_under_its_header():
    rows = [f"| part {number} | {number * 7} |" for number in range(200)]
    chunks = windows("| Part | Stock |\n|---|---|\n" + "\n".join(rows))
    assert {context for context, _ in chunks} == {"Part | Stock"}
    assert [line for _, text in chunks for line in text.split("\n")][2:] == rows


def test_changing_adding_or_removing_a_sentence_moves_at_most_eight_windows():
    text = prose(7, 300)
    before = set(windows(text))
    for number, (start, end) in enumerate(sentences(text)[::3]):
        replacement = ["", prose(number, 1), f"{text[start:end]} {prose(number, 1)}"][number % 3]
        assert len(set(windows(text[:start] + replacement + text[end:])) - before) <= 8
