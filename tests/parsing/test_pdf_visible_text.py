"""A PDF's text is what its pages show, whatever its text layer holds."""

import pymupdf
import pytest

from rag_assets.parsing.contract import UnreadableFileError
from rag_assets.parsing.inline import LEFT_OUT
from tests.parsing.format_samples import blocks, converted, parse, saved
from tests.parsing.pdf_samples import BODY, Text, add_picture, draw, lines, printed, scanned, table_row
from tests.parsing.test_markup_formats import run, word_file

SENTENCE = "The deposit of 4,200 euros is due in May."


def read(pdf):
    return parse(".pdf", pdf.tobytes())


def marked(mark, rotation=0):
    """Reads the sentence, with something done to its amount."""
    pdf = draw([Text(72, 100, SENTENCE)])
    page = pdf[0]
    mark(page, page.search_for("4,200")[0])
    page.set_rotation(rotation)
    return read(pdf)


def black_annotation(page, box):
    annotation = page.add_rect_annot(box)
    annotation.update(fill_color=(0, 0, 0))


def corrected(page, box):
    page.draw_rect(box, color=None, fill=(1, 1, 1))
    page.insert_text((box.x0, 100), "3,900", fontsize=10)


def pasted_over(page, box):
    (patch := pymupdf.Pixmap(pymupdf.csGRAY, (0, 0, 4, 4))).clear_with(0)
    page.insert_image(box, pixmap=patch, keep_proportion=False)


@pytest.mark.parametrize("rotation", [0, 90])
@pytest.mark.parametrize(
    "mark, amount",
    [
        (black_annotation, "[redacted] "),
        (pasted_over, "[redacted] "),
        (lambda page, box: page.draw_rect(box, fill=(0.1, 0.1, 0.1), radius=0.2), "[redacted] "),
        (lambda page, box: page.draw_line((box.x0, 96), (box.x1, 96), width=14), "[redacted] "),
        (corrected, "3,900 "),
        (lambda page, box: page.add_strikeout_annot(box), ""),
        (lambda page, box: page.draw_line((box.x0, 97), (box.x1, 97), color=(1, 0, 0)), ""),
        (lambda page, box: page.add_highlight_annot(box), "4,200 "),
        (lambda page, box: page.add_underline_annot(box), "4,200 "),
        (lambda page, box: page.draw_rect(box, fill=(1, 1, 0), fill_opacity=0.4), "4,200 "),
        (lambda page, box: page.draw_line((20, 97), (590, 97), color=(0.8, 0.8, 0.8)), "4,200 "),
    ],
    ids=range(11),
)
def test_marks_on_an_amount(mark, amount, rotation):
    document = marked(mark, rotation)
    assert document.text == SENTENCE.replace("4,200 ", amount)
    assert bool(document.warnings) == (amount != "4,200 ")


def test_text_in_the_colour_behind_it_or_never_painted():
    pdf = draw([Text(72, 100, SENTENCE)])
    page = pdf[0]
    page.draw_rect((60, 180, 400, 240), color=None, fill=(0.1, 0.3, 0.8))
    page.insert_text((72, 200), "White on blue is shown.", color=(1, 1, 1))
    page.insert_text((72, 230), "Blue on blue is not.", color=(0.1, 0.3, 0.8))
    page.insert_text((72, 300), "Nor is what is never painted.", render_mode=3)
    page.insert_text((72, 330), "Nor is what is wholly clear.", fill_opacity=0)
    page.insert_text((72, 360), "Nor is what is nearly white.", color=(0.98, 0.98, 0.98))
    document = read(pdf)
    assert (document.text, document.warnings) == (f"{SENTENCE}\n\nWhite on blue is shown.", [LEFT_OUT["hidden"]])


@pytest.mark.parametrize("is_under", [False, True])
def test_a_scans_own_text_layer_is_read(is_under):
    texts = lines([BODY, BODY.lower(), BODY.lower()], y=100)
    pdf = scanned(printed(texts))
    for x, y, text, size, _ in texts:
        pdf[0].insert_text((x, y), text, fontsize=size, render_mode=0 if is_under else 3, overlay=not is_under)
    document = read(pdf)
    assert (document.text.lower().split(), document.warnings) == (BODY.lower().split() * 3, [])


def test_text_on_a_picture_is_read_once():
    pdf = draw([Text(72, 100, SENTENCE), *lines([BODY] * 3, y=400)])
    add_picture(pdf[0], pymupdf.Rect(50, 60, 400, 200))
    assert read(pdf).text.count("4,200") == 1


def test_a_form_and_its_comments():
    pdf = draw([Text(92, 100, "Single room"), Text(92, 130, "Double room"), Text(72, 170, "Nights:")])
    page = pdf[0]
    fields = [(2, (72, 90, 84, 102), False), (2, (72, 120, 84, 132), True), (4, (110, 158, 170, 198), "three")]
    for number, (kind, box, value) in enumerate(fields):
        widget = pymupdf.Widget()
        widget.field_type, widget.rect, widget.field_name = kind, pymupdf.Rect(box), f"f{number}"
        widget.choice_values, widget.field_value = ["one", "two", "three"] if kind == 4 else None, value
        page.add_widget(widget)
    page.add_circle_annot((60, 112, 170, 138)).set_info(content="Ask for a sea view.")
    assert read(pdf).text.split("\n\n") == [
        "[ ] Single room",
        "[x] Double room",
        "Comment: Ask for a sea view.",
        "Nights: three",
    ]


def test_a_watermark_is_kept_once_and_apart():
    text = [
        "The ferry leaves the north quay at seven and calls at",
        "both islands before it comes back for the evening",
    ]
    pdf = draw(lines([*text, "crossing."], y=400), lines([BODY], y=400))
    for page in pdf:
        page.insert_text((90, 415), "DRAFT", fontsize=60, fill_opacity=0.2)
    assert read(pdf).text.split("\n\n") == [" ".join([*text, "crossing."]), "DRAFT", BODY]


def test_a_compound_keeps_the_hyphen_at_which_it_breaks():
    text = ["The trust is looking for a well-", "known speaker and a long-", "term plan to improve the docu-", "ments."]
    assert read(draw(lines([f"{BODY[:-1].lower()} {line}" for line in text[:1]] + text[1:]))).text.endswith(
        "well-known speaker and a long-term plan to improve the documents."
    )


@pytest.mark.parametrize(
    "text",
    [
        "המחיר (כולל מע״מ) הוא 1,250.50 שקלים עבור Acme Cloud בלבד.",
        "لا يزيد الإيجار على 1500 دينار خلال الأشهر الأولى.",
    ],
)
def test_right_to_left_text_is_in_reading_order(text):
    file = word_file("<w:pPr><w:bidi/></w:pPr>" + run(text, '<w:rFonts w:cs="DejaVu Sans"/><w:rtl/>'))
    assert parse(".pdf", converted(saved(file), "docx", "pdf")).text == text


def test_columns_of_japanese_read_downward_from_the_right():
    columns = ["図書館は毎週月曜日が休館日です。", "本は二週間借りられます。"]
    pdf = draw([])
    for across, column in enumerate(columns):
        for down, character in enumerate(column):
            pdf[0].insert_text((400 - 18 * across, 100 + 12 * down), character, fontname="japan", fontsize=12)
    assert "".join(read(pdf).text.split()) == "".join(columns)


@pytest.mark.parametrize("is_repeated", [False, True])
def test_a_table_that_runs_over_pages_is_one(is_repeated):
    def page(names, with_header):
        rows = [cell for at, name in enumerate(names) for cell in table_row(314 + 14 * at, name, "12", "30")]
        return [*(table_row(300, "Site", "Depth", "Width", font="hebo") if with_header else []), *rows]

    document = read(
        draw(page(["Ash", "Elm"], True), page(["Fir", "Oak"], is_repeated), page(["Yew", "Bay"], is_repeated))
    )
    (_, header), (_, rows) = blocks(document)
    assert (header, rows.count("| 12 | 30")) == ("Site | Depth | Width", 6)
    assert document.pages_of(document.text.index("Yew"), len(document.text)) == [3]


def test_rules_say_where_a_wrapped_cell_ends():
    texts = [("Post", "Duty"), ("Harbour\nMaster", "Logs Arrivals\nAnd Departures"), ("Pilot", "Guides Ships")]
    pdf = draw([])
    for row, cells in enumerate(texts):
        for column, text in enumerate(cells):
            pdf[0].draw_rect(box := pymupdf.Rect(72, 100, 222, 130) + (150 * column, 30 * row) * 2)
            pdf[0].insert_text((box.x0 + 4, box.y0 + 12), text, fontsize=10)
    assert read(pdf).text == "Post | Duty\nHarbour Master | Logs Arrivals And Departures\nPilot | Guides Ships"


def test_a_sparse_table_without_rules_keeps_its_columns():
    rows = ["Name|Mon|Tue|Wed", "Ana|Early||", "Ben|||Late", "Cy||Early|", "Di|Late||"]
    cells = [
        Text(72 + 90 * column, 100 + 16 * row, text, font="helv" if row else "hebo")
        for row, line in enumerate(rows)
        for column, text in enumerate(line.split("|"))
        if text
    ]
    assert read(draw(cells)).text.split("\n") == [" | ".join(line.rstrip("|").split("|")) for line in rows]


def test_a_line_in_a_font_without_a_character_map_is_read_by_ocr():
    pdf = draw(lines([BODY] * 4))
    pdf[0].insert_font("embedded", fontbuffer=pymupdf.Font("tiro").buffer)
    pdf[0].insert_text((72, 400), SENTENCE, fontname="embedded")
    font = next(font[0] for font in pdf[0].get_fonts() if font[4] == "embedded")
    unmapped = b"1 begincodespacerange <0000> <FFFF> endcodespacerange 1 beginbfrange <0000> <00FF> <E000> endbfrange"
    pdf.update_stream(int(pdf.xref_get_key(font, "ToUnicode")[1].split()[0]), unmapped)
    assert read(pdf).text.endswith(f"valley.\n\n{SENTENCE}")


def test_a_portfolio_is_its_files_and_not_its_cover():
    pdf = draw([Text(72, 100, "For the best experience, open this portfolio in a newer viewer.")])
    pdf.embfile_add("lease.pdf", draw([Text(72, 100, SENTENCE)]).tobytes())
    assert "attached to it were not read" in read(pdf).warnings[0]
    pdf.xref_set_key(pdf.pdf_catalog(), "Collection", "<</View/D>>")
    portfolio = read(pdf)
    assert (portfolio.warnings, portfolio.text) == ([], f"Attachment: lease.pdf\n\n{SENTENCE}")


def test_an_xfa_form_is_listed_with_the_reason():
    pdf = draw([Text(72, 100, "Please wait...")])
    pdf.xref_set_key(pdf.pdf_catalog(), "AcroForm", "<</Fields[]/XFA[]>>")
    with pytest.raises(UnreadableFileError, match="XFA form"):
        read(pdf)


def test_a_label_beside_two_unruled_rows_is_in_both():
    texts = [("Site", "Low", "High"), ("Weir", "12\n14", "30\n32"), ("Lock", "16\n18", "34\n36")]
    pdf = draw([])
    for row, cells in enumerate(texts):
        for column, text in enumerate(cells):
            pdf[0].draw_rect(box := pymupdf.Rect(72, 100, 172, 130) + (100 * column, 30 * row) * 2)
            pdf[0].insert_text((box.x0 + 4, box.y0 + (12 if "\n" in text else 18)), text, fontsize=10)
    assert read(pdf).text.split("\n")[1:] == ["Weir | 12 | 30", "Weir | 14 | 32", "Lock | 16 | 34", "Lock | 18 | 36"]
