import tracemalloc

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.fields import read_fields
from rag_assets.parsing.text import markdown, plain_text
from rag_assets.parsing.text.markdown import _BLOCKS_ONLY, _KINDS, markdown_document
from tests.parsing.format_samples import parse

TEXTS = [
    "Le café est très bon – “naïve” coûte 5 €.\nZweite Zeile: Größe.",
    "List<String> x = {a | b};\n# not a heading",
    "£5 a day",
    "Hello",
    "Résumé",
]


@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_however_it_was_saved_it_reads_the_same(text, encoding, line_end):
    assert plain_text.parse(text.replace("\n", line_end).encode(encoding), ParseOptions()).text == text


@pytest.mark.parametrize(
    "text",
    [
        "电池可以供电十二小时。",
        "Привет, мир",
        "→ ∑x² ≤ 3 ░▒▓ ╔═╗ 😀😀",
        "é",
        "a\x0cb \x1b[1mbold\x1b[0m ±",
        "ÀÉÎÕÜ",
        "\x1b[31mfailed\x1b[0m\x07",
    ],
)
def test_valid_utf8_is_always_utf8(text):
    assert plain_text.parse(text.encode(), ParseOptions()).text == text


def test_binary_data_is_refused():
    with pytest.raises(UnreadableFileError, match="not text"):
        plain_text.parse(bytes(range(256)) * 4, ParseOptions())


@pytest.mark.parametrize(
    "text, encoding",
    [
        ("Příští schůze výboru se koná ve čtvrtek v knihovně.", "cp1250"),
        ("Gölün çevresinde bisiklet sürmek ve ateş yakmak yasaktır.", "cp1254"),
        ("Причал закрыт на ремонт до конца апреля.", "cp1251"),
        ("Το μουσείο είναι κλειστό κάθε Δευτέρα και τις αργίες.", "cp1253"),
        ("会議室の予約は前日までにお願いします。", "shift_jis"),
        ("图书馆周一闭馆，其余时间正常开放。", "gbk"),
        ("L'école ferme à cinq heures, même en été, près de la forêt.", "mac_roman"),
    ],
)
def test_other_code_pages_are_found_in_every_text_format(text, encoding):
    for extension, frame in {".txt": "{}", ".md": "{}", ".csv": '"{}"', ".json": '"{}"', ".html": "<p>{}</p>"}.items():
        assert parse(extension, frame.format(text).encode(encoding)).text == text


@pytest.mark.parametrize("price", ["£{}.50", "{} €", "¥{}", "{} °C", "{} µg"])
@pytest.mark.parametrize("rows", [20, 500])
def test_a_list_of_prices_from_a_western_spreadsheet_keeps_its_signs(price, rows):
    text = "Item;Price\n" + "\n".join(
        f"{['Hat', 'scarf', 'Boots'][at % 3]};{price.format(37 * at + 5)}" for at in range(rows)
    )
    assert plain_text.parse(text.encode("cp1252"), ParseOptions()).text == text


def test_naming_encodings_rules_out_the_others():
    assert plain_text.parse("£5 ± 2°".encode("cp1252"), ParseOptions(("cp1252",))).text == "£5 ± 2°"


@pytest.mark.parametrize(
    "text, title", [("Harbour rules\n\nNo mooring.", "Harbour rules"), ("We met.\n\nWe left.", ""), ("Alone", "")]
)
def test_a_lone_first_line_is_the_title(text, title):
    assert plain_text.parse(text.encode(), ParseOptions()).title == title


def test_markdown_structure():
    source = "# Guide\n\nIntro.\n\n```\n# comment\n```\n\nOven\n----\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n[x]: y"
    document = markdown.parse(source.encode(), ParseOptions())
    assert (document.text, document.title) == (source, "Guide")
    assert [(block.kind, source[block.start : block.end]) for block in document.blocks] == [
        ("heading", "# Guide"),
        ("paragraph", "Intro."),
        ("code", "```\n# comment\n```"),
        ("heading", "Oven\n----"),
        ("table_header", "| a | b |\n|---|---|"),
        ("table_rows", "| 1 | 2 |"),
        ("paragraph", "[x]: y"),
    ]


def test_front_matter_keeps_values_as_they_were_written():
    source = "---\nyear: 2024\nland: NO\nzip: 01234\nversion: 3.10\ndraft: true\ndue: 2024-05-01\ntags: [a, 2]\nby: {team: x}\n---\nBody."
    document = markdown.parse(source.encode(), ParseOptions())
    assert document.text == "Body."
    assert document.fields == {
        "year": 2024, "land": "NO", "zip": "01234", "version": "3.10", "draft": True, "due": "2024-05-01",
        "tags": ["a", "2"], "by.team": "x",
    }  # fmt: skip


def test_broken_front_matter_stays_as_text_with_a_warning():
    document = markdown.parse(b"---\na: [b\n---\nBody.", ParseOptions())
    assert document.text.startswith("---\na: [b")
    assert "front matter" in document.warnings[0]


def test_a_stray_zero_byte_does_not_cost_the_file():
    assert plain_text.parse(("It is open. " * 20 + "The café\0 too.").encode(), ParseOptions()).text.endswith(
        "The café too."
    )


def test_plain_text_headings_are_underlined_or_in_capitals():
    text = "Guide\n=====\nRead on.\n\n2. THE OVEN\n\nSTOP THE FAN.\n\nSink\n----"
    blocks = plain_text.parse(text.encode(), ParseOptions()).blocks
    assert [(block.level, text[block.start : block.end][:8]) for block in blocks] == [
        (1, "Guide\n=="), (0, "Read on."), (2, "2. THE O"), (0, "STOP THE"), (2, "Sink\n---")
    ]  # fmt: skip


@pytest.mark.parametrize(
    "text, encoding",
    [
        ("Room;Temp\n" + "A;21°C\n" * 20, "cp1252"),
        ("Barn owls hunt.", "utf-16-be"),
        ("Совы охотятся по ночам на мышей.", "utf-16-le"),
    ],
)
def test_symbols_and_unmarked_utf16(text, encoding):
    assert plain_text.parse(text.encode(encoding), ParseOptions()).text == text


def test_another_code_page_can_be_named_without_losing_utf8():
    for text, encoding in [("Совы охотятся по ночам.", "cp1251"), ("café", "utf-8")]:
        assert plain_text.parse(text.encode(encoding), ParseOptions(("cp1251",))).text == text


def test_mislabelled_text_is_refused():
    with pytest.raises(UnreadableFileError, match="RTF"):
        plain_text.parse(b"{\\rtf1\\ansi x}", ParseOptions())


@pytest.mark.parametrize("opening", ["---\n---\n", "---\n\n"])
def test_text_between_rules_is_not_front_matter(opening):
    assert "bleach" in markdown.parse(f"{opening}Warning: no bleach.\n\n---\n\nBody.".encode(), ParseOptions()).text


def test_fields_are_always_fit_for_json():
    assert read_fields('{"a": NaN, "b": 1e999}', is_json=True) == {"b": "inf"}
    assert read_fields(f"a: {'9' * 400}") == {"a": "9" * 400}


_LINES = [
    "| a | b |",
    "|---|---|",
    "a | b",
    "",
    "  ",
    "\xa0",
    "# H",
    "- x",
    "2. y",
    "> q",
    "    code",
    "```",
    "---",
    "<div>",
]


@given(st.lists(st.tuples(st.sampled_from(["", "", "  ", "> "]), st.sampled_from(_LINES)), max_size=8))
@example([("", "a | b"), ("", "\xa0"), ("", "a | b")])
def test_a_markdown_table_ends_where_the_library_ends_it(lines):
    text = "\n".join(["| a | b |", "|---|---|", *map("".join, lines)])
    ours, theirs = (
        [(token.type, token.map) for token in parser.parse(text) if token.type in _KINDS]
        for parser in (_BLOCKS_ONLY, MarkdownIt("commonmark").enable("table"))
    )
    assert ours == theirs


def test_a_long_markdown_table_takes_memory_in_step_with_its_text():
    text = "| a | b | c | d |\n|---|---|---|---|\n" + "| 1 | 2 | 3 | 4 |\n" * 10_000
    tracemalloc.start()
    try:
        blocks, peak = markdown_document(text).blocks, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert [block.kind for block in blocks] == ["table_header", "table_rows"]
    assert peak < 25 * len(text)
