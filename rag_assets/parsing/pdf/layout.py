"""Turns pages of positioned lines into the blocks of a document."""

from collections.abc import Sequence
from itertools import takewhile

from rag_assets.parsing.builder import DocumentBuilder, Piece, Rectangle
from rag_assets.parsing.pdf.columns import regions
from rag_assets.parsing.pdf.furniture import drop_furniture
from rag_assets.parsing.pdf.headings import mark_headings
from rag_assets.parsing.pdf.hyphens import LineJoiner
from rag_assets.parsing.pdf.outline import mark_outline
from rag_assets.parsing.pdf.page import Description, OutlineEntry, Page, body_size
from rag_assets.parsing.pdf.paragraphs import Measure, Section, group_rows, rejoin
from rag_assets.parsing.pdf.rows import Row, group_by_baseline, make_row
from rag_assets.parsing.pdf.table_finding import find_tables
from rag_assets.parsing.pdf.writing import write_section


def write_pages(builder: DocumentBuilder, pages: Sequence[Page], outline: Sequence[OutlineEntry] = ()) -> None:
    lines = [line for page in pages for line in page.lines]
    # Long lines only, or the small print of tables would pass for the body.
    size = body_size([line for line in lines if len(line.text) > 60] or lines)
    detect_code = sum(line.monospaced for line in lines) < 0.9 * len(lines)  # else it was typewritten
    drop_furniture(pages, size)
    page_regions = {
        page.number: [[make_row(row) for row in group_by_baseline(region)] for region in regions(page.lines)]
        for page in pages
    }
    page_rows = {number: [row for rows in parts for row in rows] for number, parts in page_regions.items()}
    has_outline = mark_outline(outline, page_rows)
    sections: list[Section] = []
    for page in pages:
        for rows in page_regions[page.number]:
            sections += _sections(rows, detect_code)
        if page.turned:
            sections.append(Section("aside", [make_row([line]) for line in page.turned]))
    if not has_outline:
        sections = mark_headings(sections, size, len(pages))
    joiner = LineJoiner(row.line.text for rows in page_rows.values() for row in rows)
    waiting = {page.number: page.descriptions for page in pages if page.descriptions}
    for section in rejoin(sections):
        first = section.rows[0].line
        for number in list(takewhile(first.page.__ge__, waiting)):
            due = [found for found in waiting[number] if number < first.page or _is_above(found, first.box)]
            write_descriptions(builder, number, due)
            waiting[number] = [found for found in waiting[number] if found not in due]
            if not waiting[number]:
                del waiting[number]
        write_section(builder, section, joiner)
    for number, descriptions in waiting.items():
        write_descriptions(builder, number, descriptions)


def _is_above(description: Description, line: Rectangle) -> bool:
    """Whether the line is under the figure, in the same column. A figure's last labels are within its box."""
    x0, _, x1, y1 = description.box
    return line[3] > y1 - 1 and line[0] < x1 and x0 < line[2]


def write_descriptions(builder: DocumentBuilder, page: int, descriptions: list[Description]) -> None:
    for text, box in descriptions:
        builder.add_pieces("generated", [Piece(text, page, box)])


def _sections(rows: list[Row], detect_code: bool) -> list[Section]:
    measure = Measure.of(rows)
    sections: list[Section] = []
    done = 0
    for start, end in find_tables(rows):
        sections += [*group_rows(rows[done:start], measure, detect_code), Section("table", rows[start:end])]
        done = end
    sections += group_rows(rows[done:], measure, detect_code)
    sections[0].opens_region = True
    return sections
