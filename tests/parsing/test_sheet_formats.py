from datetime import date, datetime, timedelta

import pytest
from openpyxl.comments import Comment
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from rag_assets.parsing.contract import UnreadableFileError
from tests.parsing.format_samples import blocks, edited, parse, saved, workbook

SHEET = "xl/worksheets/sheet1.xml"
PRICES = [("table_header", "Item | Price"), ("table_rows", "Café | 1,5\nTea | 2,5")]


@pytest.mark.parametrize(
    "data",
    [
        'Item,Price\nCafé,"1,5"\nTea,"2,5"'.encode(),
        "Item;Price\r\nCafé;1,5\r\nTea;2,5\r\n".encode("utf_8_sig"),
        "Item\tPrice\nCafé\t1,5\nTea\t2,5".encode("utf_16"),
        "sep=:\nItem:Price\nCafé:1,5\nTea:2,5".encode(),
        "\n;;;\n;Item;;Price\n\n;Café;;1,5\n;;;\n;Tea;;2,5\n\n".encode(),
        'Item, Price\nCafé, "1,5"\nTea, "2,5"'.encode(),
    ],
)
def test_csv_as_people_save_it(data):
    assert blocks(parse(".csv", data)) == PRICES


def test_a_title_is_not_the_header_and_does_not_choose_the_delimiter():
    data = "Prices, May, in euros\nItem;Price\nCafé;1,5\nTea;2,5".encode()
    assert blocks(parse(".csv", data)) == [("paragraph", "Prices, May, in euros"), *PRICES]


def test_quoted_line_breaks_ragged_rows_and_huge_cells():
    long = "x" * 300_000
    document = parse(".csv", f'a,b,c\n"two\nlines",d\ne,f,g,{long}'.encode())
    assert document.text == f"a | b | c\ntwo lines | d\ne | f | g | {long}"


def test_an_unclosed_quote_does_not_swallow_rows():
    document = parse(".csv", b'a,b\nc,"d\ne,f\ng,h')
    assert document.text == "a | b\nc | d\ne | f\ng | h"
    assert "quotation mark" in document.warnings[0]


def test_figures_in_the_first_row_are_data_but_years_are_names():
    assert blocks(parse(".csv", b"North,12\nSouth,18")) == [("table_rows", "North | 12\nSouth | 18")]
    assert blocks(parse(".csv", b"Bridge,2024\nSouth,18"))[0] == ("table_header", "Bridge | 2024")


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (1234.5, "#,##0.00", "1,234.50"),
        (0.125, "0.0%", "12.5%"),
        (-1234, '"$"#,##0_);("$"#,##0)', "($1,234)"),
        (1234.5, "#,##0.00 [$€-407]", "1,234.50 €"),
        (42, "00000", "00042"),
        (0.1 + 0.2, "General", "0.3"),
        (True, "General", "TRUE"),
        (date(2024, 3, 1), "d mmm yyyy", "1 Mar 2024"),
        (date(2024, 3, 1), "mm-dd-yy", "2024-03-01"),
        (datetime(2024, 3, 1, 14, 30), "dd/mm/yyyy hh:mm", "01/03/2024 14:30"),
        (timedelta(hours=36), "[h]:mm", "36:00"),
    ],
)
def test_values_as_the_user_sees_them(value, number_format, shown):
    book = workbook(Data=[[value]])
    book["Data"]["A1"].number_format = number_format
    assert parse(".xlsx", saved(book)).text == f"Data\n\n{shown}"


def test_dates_counted_from_1904():
    book = workbook(Data=[[date(2024, 3, 1)]])
    book.epoch = CALENDAR_MAC_1904
    assert parse(".xlsx", saved(book)).text == "Data\n\n2024-03-01"


def test_every_sheet_with_its_tables_and_notes():
    first = [
        ["Stock"],
        ["Item", "Count"],
        ["Nails", 5],
        [],
        ["Bolts", 7],
        [],
        ["Staff"],
        ["Role", "Hours"],
        ["Cook", 8],
    ]
    book = workbook(Store=first, Other=[["Closed"]])
    book["Store"]["B3"].comment = Comment("Counted twice", "")
    assert blocks(parse(".xlsm", saved(book))) == [
        ("sheet", "Store"),
        ("paragraph", "Stock"),
        ("table_header", "Item | Count"),
        ("table_rows", "Nails | 5\nBolts | 7"),
        ("paragraph", "Staff"),
        ("table_header", "Role | Hours"),
        ("table_rows", "Cook | 8"),
        ("paragraph", "Note on B3: Counted twice"),
        ("sheet", "Other"),
        ("table_rows", "Closed"),
    ]


def test_tables_side_by_side():
    document = parse(".csv", b"Item,Count\nNails,5,,Role,Hours\nBolts,7,,Cook,8")
    assert document.text == "Item | Count\nNails | 5\nBolts | 7\n\nRole | Hours\nCook | 8"


def test_formulas_give_their_stored_value_or_a_warning():
    data = saved(workbook(Data=[["Sum", "=1+2"]]))
    assert "no stored value" in parse(".xlsx", data).warnings[0]
    computed = parse(".xlsx", edited(data, SHEET, b"<v></v>", b"<v>3</v>"))
    assert (computed.text, computed.warnings) == ("Data\n\nSum | 3", [])


@pytest.mark.parametrize("stated", [b"A1", b"A1:XFD1048576"])
def test_the_stated_size_of_a_sheet_is_ignored(stated):
    data = edited(saved(workbook(Data=[["a", "b"], [1, 2]])), SHEET, b"A1:B2", stated)
    assert parse(".xlsx", data).text == "Data\n\na | b\n1 | 2"


def test_too_many_cells(monkeypatch):
    monkeypatch.setattr("rag_assets.parsing.sheets.tables.MOST_CELLS", 3)
    with pytest.raises(UnreadableFileError, match="limit of 3 filled cells"):
        parse(".csv", b"a,b\nc,d")


def test_a_header_of_two_rows():
    document = parse(".csv", b"Survey\n,Spring,,Autumn\nBridge,Low,High,Low,High\nNorth,1,2,3,4")
    assert blocks(document)[1] == (
        "table_header",
        "| Spring | Spring | Autumn | Autumn\nBridge | Low | High | Low | High",
    )
