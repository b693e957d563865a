import pymupdf
import pytest

from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.pdf import parse
from tests.parsing.pdf_samples import BODY, Text, add_picture, draw, lines, make_pdf

PAGES = [lines([BODY, f"The {animal} was seen twice."]) for animal in ("otter", "heron", "vole")]


def read(data):
    return parse(data, ParseOptions(ocr=False))


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "not a PDF"),
        (b"%PDF-1.7\nnothing more", "cut off"),
        (make_pdf([]), "blank"),
        (draw(*PAGES).tobytes(encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="secret"), "password"),
    ],
    ids=["empty", "html", "header only", "blank", "locked"],
)
def test_unreadable_files_give_a_reason(data, reason):
    with pytest.raises(UnreadableFileError, match=reason):
        read(data)


def test_a_password_that_only_restricts_editing_is_no_obstacle():
    assert "heron" in read(draw(*PAGES).tobytes(encryption=pymupdf.PDF_ENCRYPT_AES_256, owner_pw="secret")).text


@pytest.mark.parametrize("options", [{}, {"deflate": True, "use_objstms": True}])
def test_a_cut_off_file_is_refused_or_read_whole_and_mupdf_stays_quiet(options, capfd):
    data = draw(*PAGES).tobytes(**options)
    whole = read(data).text
    for length in range(20, len(data), 29):
        try:
            assert read(data[:length]).text == whole
        except UnreadableFileError as error:
            assert "cut off" in str(error)
    assert capfd.readouterr() == ("", "")


def test_a_repaired_file_with_all_its_pages_reads_with_a_warning():
    data = make_pdf(*PAGES)
    document = read(data[: data.rindex(b"startxref")])
    assert (document.text, document.page_count) == (read(data).text, 3)
    assert len(document.warnings) == 1 and "repaired" in document.warnings[0]


def test_a_corrupt_page_is_reported():
    pdf = draw(*PAGES)
    stream = pdf[1].get_contents()[0]
    pdf.update_stream(stream, b"not what zlib wrote", compress=False)
    pdf.xref_set_key(stream, "Filter", "/FlateDecode")
    (warning,) = read(pdf.tobytes()).warnings
    assert "damaged page 2" in warning


def test_scans_are_reported_but_not_illustrations_or_blank_pages():
    pdf = draw(PAGES[0], [], [Text(300, 760, "17")], [], [Text(72, 300, "The weir in spring")], [])
    for index in (1, 2, 5):
        add_picture(pdf[index])
    add_picture(pdf[4], pymupdf.Rect(72, 100, 300, 280))
    (warning,) = read(pdf.tobytes()).warnings
    assert "pages 2-3, 6" in warning


def test_a_text_layer_of_garbage_is_reported_and_left_out():
    pdf = draw(PAGES[0], [])
    pdf[1].insert_font("embedded", fontbuffer=pymupdf.Font("tiro").buffer)
    pdf[1].insert_text((72, 150), BODY, fontname="embedded")
    unicode_map = int(pdf.xref_get_key(pdf[1].get_fonts()[0][0], "ToUnicode")[1].split()[0])
    private_use = (
        b"1 begincodespacerange <0000> <FFFF> endcodespacerange 1 beginbfrange <0000> <00FF> <E000> endbfrange"
    )
    pdf.update_stream(unicode_map, private_use)
    document = read(pdf.tobytes())
    assert document.pages_of(0, len(document.text)) == [1]
    assert "page 2" in document.warnings[0]


@pytest.mark.parametrize(
    "stated", ["", "Microsoft Word - notes.doc", "untitled", "report_v2", "a.pdf", "0001018724-20-000004", "Document1"]
)
def test_a_title_left_by_software_gives_way_to_the_printed_one(stated):
    assert read(make_pdf([Text(72, 100, "River Survey", 20), *PAGES[0]], title=stated)).title == "River Survey"
    assert read(make_pdf(PAGES[0], title=stated)).title == ""


def test_a_plausible_stated_title_wins():
    assert read(make_pdf([Text(72, 100, "Draft", 20), *PAGES[0]], title="Survey 2024")).title == "Survey 2024"
