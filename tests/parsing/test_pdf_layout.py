import pymupdf
import pytest

from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.pdf import parse
from rag_assets.parsing.pdf.characters import clean
from rag_assets.parsing.pdf.hyphens import LineJoiner
from tests.parsing.pdf_samples import BODY, Text, draw, lines, make_pdf, table_row

LEFT = [
    "The northern plant makes valves and pumps",
    "for the water industry, and it has done so",
    "since the river was dammed. Its output rose",
    "in every year but one, when the workers of",
]
RIGHT = [
    "the foundry went on strike for a whole month",
    "and the furnaces were left to cool. Since then",
    "the owners have shared the profits with all",
    "of those who work there, in equal parts.",
]
TOPICS = ["Otters swim.", "Herons wade.", "Voles dig.", "Pike hunt."]


def read(*pages, **options):
    return parse(make_pdf(*pages, **options), ParseOptions())


def blocks(document):
    return [(block.kind, document.text[block.start : block.end]) for block in document.blocks]


def headings(document):
    return [(b.level, document.text[b.start : b.end]) for b in document.blocks if b.kind == "heading"]


@pytest.mark.parametrize("order", ["left first", "right first", "line by line"])
def test_columns_are_read_in_turn_however_they_were_drawn(order):
    left, right = lines(LEFT), lines(RIGHT, x=320)
    interleaved = [line for pair in zip(left, right, strict=True) for line in pair]
    drawn = {"left first": left + right, "right first": right + left, "line by line": interleaved}[order]
    document = read([Text(72, 120, BODY), *drawn, Text(72, 230, BODY)])
    assert blocks(document) == [("paragraph", BODY), ("paragraph", " ".join(LEFT + RIGHT)), ("paragraph", BODY)]


def test_a_sentence_is_kept_whole_across_a_page_and_its_footnote():
    document = read([*lines(LEFT, y=600), Text(72, 680, "1 Built in stone.", 7)], lines(RIGHT))
    assert blocks(document) == [("paragraph", " ".join(LEFT + RIGHT)), ("paragraph", "1 Built in stone.")]
    assert document.pages_of(*document.blocks[0][:2]) == [1, 2]
    assert [document.text[box.start : box.end] for box in document.boxes[:8]] == LEFT + RIGHT


@pytest.mark.parametrize(
    ("line", "following", "expected"),
    [
        ("a measure-", "ment of", "a measurement of"),
        ("an X-", "ray of", "an X-ray of"),
        ("in 2019-", "2020 it", "in 2019-2020 it"),
        ("we re-", "sign it", "we re-sign it"),
        ("a hippo-", "potamus", "a hippopotamus"),
        ("the river-", "bank", "the river-bank"),
        ("non-", "European", "non-European"),
        ("short-", "and long-term", "short- and long-term"),
        ("co\xad", "operate", "cooperate"),
        ("a dash -", "then", "a dash - then"),
        ("这是第一", "行文字", "这是第一行文字"),
    ],
)
def test_line_ends(line, following, expected):
    joiner = LineJoiner(["The measurement was made to re-sign the river and the bank.", line, following])
    assert joiner.ending(line, following) + following == expected


def test_a_broken_word_is_mended_in_the_text():
    document = read(lines(["Each measurement is kept, and the next measure-", "ment is compared with it."]))
    assert document.text == "Each measurement is kept, and the next measurement is compared with it."


def test_characters_are_cleaned():
    assert clean("o\ufb03ce co\xadop\u200b\ta\0\ud800 \xa8o") == "office coop a\ufffd\ufffd ö"


def test_lists_and_code_keep_their_lines():
    code = [Text(72, 220, "if ready:", font="cour"), Text(96, 232, "start()", font="cour")]
    document = read([Text(72, 120, BODY), *lines(["1. Open the valve", "2. Wait", "- then close it"]), *code])
    assert blocks(document)[1:] == [
        ("paragraph", "1. Open the valve\n2. Wait\n- then close it"),
        ("code", "if ready:\n    start()"),
    ]


def test_dot_leaders_collapse():
    document = read(lines(["Rivers " + ". " * 40 + "3", "Lakes" + "." * 80 + "17"]))
    assert document.text == "Rivers 3\nLakes 17"


@pytest.mark.parametrize("footer", ["{}", "Page {} of 9", "- {} -", "River Trust report | {}"])
def test_running_headers_and_footers_are_kept_once_and_page_numbers_never(footer):
    pages = [
        [Text(72, 40, "Annual survey"), Text(72, 100, topic), Text(290, 760, footer.format(number))]
        for number, topic in enumerate(TOPICS, 5)
    ]
    assert read(*pages).text.split("\n\n") == [*TOPICS, "Annual survey", *["River Trust report"] * ("Trust" in footer)]


def test_a_repeated_table_header_and_figures_at_the_edge_stay():
    pages = [
        [
            *table_row(40, "Site", "Depth", "Width", font="hebo"),
            *table_row(54, topic, "12", "30"),
            Text(72, 400, BODY),
            Text(300, 760, figure),
        ]
        for topic, figure in zip(TOPICS, ["250", "31", "4870", "96"], strict=True)
    ]
    text = read(*pages).text
    assert text.count("Site | Depth | Width") == 4
    assert all(figure in text for figure in ["250", "31", "4870", "96"])


def test_headings_come_from_the_fonts():
    document = read(
        [
            Text(72, 100, "Rivers", 16, "hebo"),
            Text(72, 130, BODY),
            Text(72, 160, "Depth and flow", font="hebo"),
            Text(72, 180, BODY),
            Text(72, 210, "Never wade alone.", font="hebo"),
            Text(72, 240, "Figure 1: The weir", font="hebo"),
            Text(72, 270, BODY),
            Text(72, 310, "Lakes", 16, "hebo"),
            Text(72, 340, BODY),
        ]
    )
    assert headings(document) == [(1, "Rivers"), (2, "Depth and flow"), (1, "Lakes")]
    assert document.title == ""


def test_headings_come_from_an_outline_only_if_it_matches_the_pages():
    page = [Text(72, 130, "1 Rivers"), Text(72, 160, BODY), Text(72, 190, "1.1 Depth"), Text(72, 220, BODY)]
    page += [Text(72, 250, "Remark", font="hebo"), Text(72, 280, BODY)]
    assert headings(read(page, outline=[[1, "Rivers", 1], [2, "1.1 Depth", 1]])) == [(1, "1 Rivers"), (2, "1.1 Depth")]
    assert headings(read(page, outline=[[1, "scan_01", 1], [1, "scan_02", 1]])) == [(1, "Remark")]


def test_a_financial_table():
    document = read(
        [
            Text(220, 120, "Consolidated Balance Sheets", font="hebo"),
            *table_row(150, "", "June 30,", "June 30,", font="hebo"),
            *table_row(162, "(In millions)", "2023", "2022", font="hebo"),
            Text(72, 176, "Assets:"),
            *table_row(190, "Cash", "1,200", "950"),
            *[Text(x, 190, "$") for x in (320, 410)],
            Text(72, 204, "Receivables, net of allowances for"),
            *table_row(216, "doubtful accounts", "(35", "4.5"),
            Text(383, 216, ")"),
            Text(476, 216, "%"),
            *table_row(230, "Goodwill", "", "77"),
            Text(72, 260, BODY),
        ]
    )
    assert blocks(document) == [
        ("heading", "Consolidated Balance Sheets"),
        ("table_header", "(In millions) | June 30, 2023 | June 30, 2022"),
        (
            "table_rows",
            "Assets:\nCash | $1,200 | $950\n"
            "Receivables, net of allowances for doubtful accounts | (35) | 4.5%\nGoodwill |  | 77",
        ),
        ("paragraph", BODY),
    ]


def test_a_table_drawn_column_by_column_is_read_by_rows():
    names = ["Pump for deep wells", "Valve with brass seat", "Hose in ten metre rolls"]
    uses = ["Lifts water from below", "Stops the flow at once", "Carries it to the field"]
    document = read(lines(names) + lines(uses, x=250) + lines(["40", "15", "9"], x=450))
    rows = [" | ".join(row) for row in zip(names, uses, ["40", "15", "9"], strict=True)]
    assert blocks(document) == [("table_rows", "\n".join(rows))]


def test_a_table_of_words_with_a_wrapped_cell():
    header = [Text(72, 136, "Term", font="hebo"), Text(200, 136, "Meaning", font="hebo")]
    weir = [Text(72, 150, "Weir"), *lines(["A low dam that raises the level", "of the water behind it"], x=200)]
    document = read([*header, *weir, Text(72, 178, "Ford"), Text(200, 178, "A shallow crossing")])
    assert blocks(document) == [
        ("table_header", "Term | Meaning"),
        ("table_rows", "Weir | A low dam that raises the level of the water behind it\nFord | A shallow crossing"),
    ]


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("text_angle", [0, 90, 180, 270])
def test_boxes_are_where_the_displayed_page_has_ink(rotation, text_angle):
    pdf = draw([])
    pdf[0].insert_text((300, 400), "\n".join(RIGHT), fontsize=10, rotate=text_angle)
    pdf[0].set_cropbox(pymupdf.Rect(20, 30, 600, 780))
    pdf[0].set_rotation(rotation)
    document = parse(pdf.tobytes(), ParseOptions())
    assert document.text == " ".join(RIGHT)
    picture = pdf[0].get_pixmap(colorspace=pymupdf.csGRAY)
    assert picture.samples.strip(b"\xff")
    for box in document.boxes:
        assert min(box.x1 - box.x0, box.y1 - box.y0) < 15
        picture.set_rect((pymupdf.Rect(box[3:]) + pymupdf.Rect(-1, -1, 1, 1)).irect, (255,))
    assert not picture.samples.strip(b"\xff")


def test_a_tall_column_heading_is_not_a_column_of_text():
    heading = lines(["Value of the shares", "that may yet be", "bought this year"], x=400, y=162, font="hebo")
    rows = [*table_row(200, "March", "12", "900"), *table_row(214, "April", "15", "750")]
    above = lines([BODY + " It then rested.", "The purchases were as follows:"], y=130)
    document = read([*above, *table_row(186, "Month", "Shares", font="hebo"), *heading, *rows])
    assert blocks(document)[1:] == [
        ("table_header", "Month | Shares | Value of the shares that may yet be bought this year"),
        ("table_rows", "March | 12 | 900\nApril | 15 | 750"),
    ]


def test_three_columns():
    text = [f"line {word} of the long story" for word in ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"]]
    page = [line for index in range(3) for line in lines(text[4 * index : 4 * index + 4], x=72 + 150 * index)]
    assert read(page).text == " ".join(text)
