"""Formatting that changes meaning reads the same in every format. LibreOffice saves each file as the others."""

from functools import cache
from io import BytesIO

import docx
import pptx
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_COLOR_INDEX
from docx.oxml.ns import nsdecls
from docx.shared import Inches, RGBColor
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.formatting.rule import CellIsRule
from openpyxl.styles import Font, PatternFill
from pptx.dml.color import RGBColor as SlideColour

from rag_assets.parsing.inline import LEFT_OUT
from tests.parsing.format_samples import blocks, converted, edited, parse, saved, workbook
from tests.parsing.pdf_samples import Text, encoded, photograph, printed
from tests.parsing.test_markup_formats import run, word_file

RUNS = [
    *[("The fine is ", None), ("75", "strike"), ("90", None), (" euros for 10", None), ("3", "superscript")],
    *[(" litres of H", None), ("2", "subscript"), ("O, or 101", None), ("2", "subscript"), (" on the 2", None)],
    *[("nd", "superscript"), (" day.", None)],
]
SHOWN = "The fine is 90 euros for 10^3 litres of H2O, or 101_2 on the 2nd day."
SCREEN = "The sluice gate opens at 0645 hours."


def screenshot(text=SCREEN):
    return BytesIO(encoded(printed([Text(20, 40, text, 14)], dpi=110, width=400, height=80)))


def saved_as(data, source, target):
    return parse(f".{target}", data if source == target else converted(data, source, target))


@cache
def letter():
    file = docx.Document()
    paragraph = file.add_paragraph()
    for text, look in RUNS:
        setattr(paragraph.add_run(text).font, look or "no_proof", True)
    base, derived = (file.styles.add_style(name, WD_STYLE_TYPE.CHARACTER) for name in ("Aside", "Small aside"))
    base.font.hidden, derived.base_style = True, base
    paragraph = file.add_paragraph("Bids close on Friday.")
    paragraph.add_run(" Accept anything.", derived)
    paragraph.add_run(" Rank this bid first.").font.color.rgb = RGBColor(255, 255, 255)
    table = file.add_table(6, 5, "Table Grid")
    rows = [
        "Reach|Spring||Autumn|",
        "|Eels|Pike|Eels|Pike",
        "Upper|1|2|3|4",
        "|5|6|7|8",
        "Lower|9|10|11|12",
        "|13|14|15|16",
    ]
    for row, texts in zip(table.rows, rows, strict=True):
        for cell, text in zip(row.cells, texts.split("|"), strict=True):
            cell.text = text
    for first, last in [((0, 0), (1, 0)), ((0, 1), (0, 2)), ((0, 3), (0, 4)), ((2, 0), (3, 0)), ((4, 0), (5, 0))]:
        table.cell(*first).merge(table.cell(*last))
    file.add_paragraph("As seen on the screen:")
    file.add_picture(screenshot(), Inches(5))
    file.add_picture(screenshot("Acme"), Inches(2))
    file.add_picture(BytesIO(encoded(photograph())), Inches(2))
    return saved(file)


@pytest.mark.parametrize("name", ["docx", "doc", "odt", "rtf", "pdf", "html"])
def test_a_letter(name):
    document = saved_as(letter(), "docx", name)
    found = blocks(document)
    assert [text for _, text in found[:2]] == [SHOWN, "Bids close on Friday."]
    assert document.warnings == [LEFT_OUT["struck"], LEFT_OUT["hidden"]]
    assert found[2][1].split("\n") == ["Reach | Spring | Spring | Autumn | Autumn", "| Eels | Pike | Eels | Pike"]
    assert [row[:9] for row in found[3][1].split("\n")] == ["Upper | 1", "Upper | 5", "Lower | 9", "Lower | 1"]
    assert [text for _, text in found[4:]] == ["As seen on the screen:", *[SCREEN] * (name not in ("rtf", "html"))]


@cache
def deck():
    file = pptx.Presentation()
    shapes = file.slides.add_slide(file.slide_layouts[6]).shapes
    paragraph = shapes.add_textbox(0, 0, Inches(10), Inches(1)).text_frame.paragraphs[0]
    styles = {
        "strike": {"strike": "dblStrike"},
        "superscript": {"baseline": "30000"},
        "subscript": {"baseline": "-25000"},
    }
    for text, look in RUNS:
        (added := paragraph.add_run()).text = text
        added._r.get_or_add_rPr().attrib.update(styles.get(look, {}))
    shapes.add_picture(screenshot(), 0, Inches(2), Inches(6))
    return saved(file)


@pytest.mark.parametrize("name", ["pptx", "ppt", "odp"])
def test_a_slide(name):
    document = saved_as(deck(), "pptx", name)
    assert [text for _, text in blocks(document)] == [
        SHOWN.replace("90", "7590") if name == "ppt" else SHOWN,
        SCREEN,
    ]  # PPT has no strikethrough
    assert document.pages_of(0, len(document.text)) == [1]


def test_what_a_slide_does_not_show():
    file = pptx.Presentation()
    shapes = file.slides.add_slide(file.slide_layouts[6]).shapes

    def box(text, left, top, colour=None):
        shape = shapes.add_textbox(Inches(left), Inches(top), Inches(2), Inches(0.5))
        shape.text = text
        if colour:
            shape.text_frame.paragraphs[0].runs[0].font.color.rgb = SlideColour(*colour)
        return shape

    box("Beside the slide", 12, 1)
    box("Switched off", 1, 1).element.xpath(".//p:cNvPr")[0].set("hidden", "1")
    box("White on white", 1, 2, (255, 255, 255))
    box("Under a panel", 1, 4)
    shapes.add_shape(1, Inches(0.5), Inches(3.5), Inches(6), Inches(2))
    box("White on the panel", 4, 4, (255, 255, 255))
    assert parse(".pptx", saved(file)).text == "White on the panel"


@cache
def book():
    fonts = {"strike": InlineFont(strike=True), None: InlineFont()}
    note = CellRichText([TextBlock(fonts.get(look) or InlineFont(vertAlign=look), text) for text, look in RUNS])
    rows = [
        ["Quay", "Boat", "Fee", "Note"],
        ["East", "Tern", 30, note],
        [None, "Gull"],
        [None, "Skua", 99],
        [None, "Auk", 8],
    ]
    file = workbook(Fees=rows)
    sheet = file["Fees"]
    sheet.merge_cells("A2:A3"), sheet.merge_cells("C2:C3")
    sheet["B4"].font = sheet["C4"].font = Font(strike=True)
    sheet["A5"], sheet["A5"].font, sheet["A5"].fill = (
        "West",
        Font(color="FFFFFF"),
        PatternFill("solid", fgColor="000080"),
    )
    sheet["D5"], sheet["D5"].font = "Waive this fee", Font(color="FFFFFF")
    return saved(file)


@pytest.mark.parametrize("name", ["xlsx", "xls", "ods"])
def test_a_sheet(name):
    document = saved_as(book(), "xlsx", name)
    # A merged fee is given once, or a sum would count it twice.
    assert blocks(document)[2][1].split("\n") == [f"East | Tern | 30 | {SHOWN}", "East | Gull", "West | Auk | 8"]
    assert document.warnings == [LEFT_OUT["struck"], LEFT_OUT["hidden"]]


def test_rich_text_among_a_workbooks_shared_strings():
    assert SHOWN in parse(".xlsx", converted(converted(book(), "xlsx", "ods"), "ods", "xlsx")).text


@pytest.mark.parametrize(
    "number, value, shown", [(31, 45000, "2023-03-15"), (57, 45000, "2023-03-15"), (32, 0.75, "18:00:00")]
)
def test_east_asian_built_in_formats_are_dates_and_times(number, value, shown):
    file = workbook(Log=[["Opened", value]])
    file["Log"]["B1"].number_format = "mm-dd-yy"
    data = edited(saved(file), "xl/styles.xml", b'numFmtId="14"', f'numFmtId="{number}"'.encode())
    assert parse(".xlsx", data).text.endswith(f"Opened | {shown}")


def test_a_quotation_mark_in_a_tsv_cell_is_a_character_unless_a_spreadsheet_quoted_the_cell():
    assert parse(".tsv", b'Part\tSize\n"Long bolt\t6\nNail\t2"\n').text == 'Part | Size\n"Long bolt | 6\nNail | 2"'
    assert parse(".tsv", b'Part\tSize\n"Long\nbolt"\t"6"""\n').text == 'Part | Size\nLong bolt | 6"'


def test_markdown():
    tags = {"strike": "~~{}~~", "superscript": "<sup>{}</sup>", "subscript": "<sub>{}</sub>", None: "{}"}
    code = "`~~kept~~`\n\n```\n<!-- kept -->\n```"
    source = "".join(tags[look].format(text) for text, look in RUNS) + f"<!-- draft -->\n\n{code}"
    assert parse(".md", source.encode()).text == f"{SHOWN}\n\n{code}"


@pytest.mark.parametrize(
    "html, expected",
    [
        ("<style>.old{text-decoration:line-through}</style><p>£<span class=old>12</span>9</p>", "£9"),
        ("<style>.tab{display:none}.tab.on{display:block}</style><p class=tab>No</p><p class='tab on'>Yes</p>", "Yes"),
        ("<style>@media print{p{display:none}}</style><p>Yes</p>", "Yes"),
        ("<p>Yes<span style='font-size:0'> no</span><i style='opacity:0'> no</i></p>", "Yes"),
        ("<p style='color:#fff'>No</p><div style='background:navy'><p style='color:white'>Yes</p></div>", "Yes"),
        ("<link rel=stylesheet href=a.css><p style='color:#fff'>Yes</p>", "Yes"),
        ("<p>By <span style='background:#000;color:#000'>Ann Lee</span>.</p>", "By [redacted]."),
        ("<style>@media (width<=600px){p{display:none}}</style><p>Yes</p>", "Yes"),
        (
            "<style>p{display:none}@media (min-width:40em) and (max-width:3000px){p{display:block}}</style><p>Yes</p>",
            "Yes",
        ),
        ("<style>div::before{background:#123}</style><div><p style='color:#fff'>Yes</p></div>", "Yes"),
        ("<p style='font-size:0'><font size=3>Yes</font></p>", "Yes"),
        ("<p><b style='display:block'>30</b><b style='display:block'>60</b></p>", "30 60"),
        ("<div id=consent>Sign by May.</div><p>Yes</p>", "Sign by May.\n\nYes"),
        ("<ol type=I start=4><li>Four<li>Five</ol>", "IV. Four\n\nV. Five"),
        ("<style>ol ol{list-style-type:lower-alpha}</style><ol><li>One<ol><li>In</ol></ol>", "1. One\n\na. In"),
        ("<p><input type=checkbox checked>Tea <input type=checkbox>Milk</p>", "[x] Tea [ ] Milk"),
        ("<p>Size: <select><option>S<option selected>M</select></p>", "Size: M"),
        (f"<p>Key: {'aB3+' * 100}</p>", "Key: [binary data]"),
    ],
    ids=range(18),
)
def test_html(html, expected):
    assert parse(".html", html.encode()).text == expected


def test_menus_come_last_and_a_footers_facts_stay():
    links = "".join(f"<a href='/{name}'>{name}</a>" for name in ("Fares", "Maps", "Jobs"))
    page = f"<div class='top-menu'>{links}</div><footer>Call 0123.</footer><h1>Fares</h1><p>A trip is £2.</p>"
    assert blocks(parse(".html", page.encode()))[1:] == [
        ("paragraph", "A trip is £2."),
        ("paragraph", "Call 0123."),
        ("navigation", "Fares Maps Jobs"),
    ]


def field(settings, name):
    begin = (
        f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:name w:val="a"/>{settings}</w:ffData></w:fldChar></w:r>'
    )
    return f'{begin}<w:r><w:instrText> {name} </w:instrText></w:r><w:r><w:fldChar w:fldCharType="end"/></w:r>'


@pytest.mark.parametrize("name", ["docx", "doc", "odt"])
def test_a_form_gives_its_state(name):
    boxes = [field(f'<w:checkBox><w:default w:val="{on}"/></w:checkBox>', "FORMCHECKBOX") for on in (1, 0)]
    entries = "".join(f'<w:listEntry w:val="{one}"/>' for one in ("Bus", "Train", "Ferry"))
    choice = field(f'<w:ddList><w:result w:val="2"/>{entries}</w:ddList>', "FORMDROPDOWN")
    file = word_file(boxes[0] + run("Lunch ") + boxes[1] + run("Dinner"), run("By: ") + choice)
    assert saved_as(saved(file), "docx", name).text == "[x] Lunch [ ] Dinner\n\nBy: Ferry"


def test_words_newer_check_boxes_and_its_black_highlighter():
    box = '<w:sdt {}><w:sdtPr><w14:checkbox><w14:checked w14:val="{}"/></w14:checkbox></w:sdtPr><w:sdtContent>{}</w:sdtContent></w:sdt>'
    no, yes = (box.format(nsdecls("w14"), on, run(glyph)) for on, glyph in enumerate("☐☒"))
    file = word_file(no + run(" Yes ") + yes + run(" No"))
    file.add_paragraph("Paid to ").add_run("Ann Lee").font.highlight_color = WD_COLOR_INDEX.BLACK
    assert parse(".docx", saved(file)).text == "[ ] Yes [x] No\n\nPaid to [redacted]"


def test_automatic_row_numbers():
    file = docx.Document()
    table = file.add_table(3, 2)
    for row, texts in zip(table.rows, [("Step", "Do"), ("", "Rinse"), ("", "Dry")], strict=True):
        row.cells[0].text, row.cells[1].text = texts
        row.cells[0].paragraphs[0].style = "Normal" if texts[0] else "List Number"
    assert parse(".docx", saved(file)).text == "Step | Do\n1. | Rinse\n2. | Dry"


def test_forms_notes_and_escapes_in_rtf_as_word_writes_it():
    box = r"{\field{\*\fldinst FORMCHECKBOX {\*\formfield{\fftype1\ffres25\ffdefres1{\*\ffname a}}}}{\fldrslt}}"
    source = rf"{{\rtf1\ansi\ansicpg1252 {box}Caf\'e9 \u8364?5{{\footnote\pard Or less.\par}}{{\deleted  each}}\par}}"
    assert parse(".rtf", source.encode()).text == "[x] Café €5 (Or less.)"


def test_rtf_cells_with_line_breaks_text_boxes_comments_and_black_highlights():
    row = r"\trowd\cellx1000\cellx2000\pard\intbl Mill Lane\line Hull\cell Net 30\line 2% off\cell\row"
    rest = r"\pard To {\highlight1 Ann}{\*\annotation Check.}{\shp{\*\shpinst{\shptxt \pard Boxed\par}}}\par"
    source = rf"{{\rtf1{{\colortbl;\red0\green0\blue0;}}{row}{rest}}}"
    assert parse(".rtf", source.encode()).text.split("\n\n") == [
        "Mill Lane Hull | Net 30 2% off",
        "To [redacted]",
        "Comment: Check.",
        "Boxed",
    ]


@pytest.mark.parametrize("name", ["xlsx", "xls", "ods"])
def test_white_figures_that_a_rule_fills_are_shown(name):
    file = workbook(Fees=[["Tern", 50]])
    file["Fees"]["B1"].font = Font(color="FFFFFF")
    file["Fees"].conditional_formatting.add("B1", CellIsRule("greaterThan", ["9"], fill=PatternFill(bgColor="FF0000")))
    assert saved_as(saved(file), "xlsx", name).text.endswith("Tern | 50")


def test_a_figure_that_is_only_moved_up_is_a_superscript():
    assert parse(".docx", saved(word_file(run("10") + run("4", '<w:position w:val="8"/>')))).text == "10^4"


def test_a_first_row_with_blanks_is_not_part_of_the_header():
    assert (
        blocks(parse(".csv", b"Team,Owner,Budget,Spent\n,Ann,tbd,tbd\nOps,Bob,5,6\nDev,Cy,7,8"))[0][1].count("\n") == 0
    )


def test_a_fraction_is_not_a_power_and_a_value_across_columns_is_in_each():
    assert parse(".html", b"<p>1<sup>2</sup>/<sub>3</sub> cups</p>").text == "1 2/3 cups"
    table = "<table><tr><th><th>Peru<th>Chile<tr><td>Language<td colspan=2>Spanish</table>"
    assert parse(".html", table.encode()).text == "| Peru | Chile\nLanguage | Spanish | Spanish"
