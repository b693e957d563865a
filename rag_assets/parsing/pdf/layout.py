"""Turns pages of positioned lines into the blocks of a document."""

from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile

from rag_assets.parsing.builder import DocumentBuilder, Piece, Rectangle
from rag_assets.parsing.pdf.columns import regions
from rag_assets.parsing.pdf.furniture import drop_furniture
from rag_assets.parsing.pdf.grids import ruled_tables, stand_in
from rag_assets.parsing.pdf.headings import mark_headings
from rag_assets.parsing.pdf.hyphens import LineJoiner
from rag_assets.parsing.pdf.outline import mark_outline
from rag_assets.parsing.pdf.page import Inset, OutlineEntry, Page, body_size
from rag_assets.parsing.pdf.paragraphs import Measure, Section, group_rows, rejoin
from rag_assets.parsing.pdf.rows import Row, group_by_baseline, make_row
from rag_assets.parsing.pdf.table_finding import find_tables
from rag_assets.parsing.pdf.tables import arrange
from rag_assets.parsing.pdf.writing import write_section


def write_pages(builder: DocumentBuilder, pages: Sequence[Page], outline: Sequence[OutlineEntry] = ()) -> None:
    lines = [line for page in pages for line in page.lines]
    # Long lines only, or the small print of tables would pass for the body.
    size = body_size([line for line in lines if len(line.text) > 60] or lines)
    detect_code = sum(line.monospaced for line in lines) < 0.9 * len(lines)  # else it was typewritten
    drop_furniture(pages, size)
    grids: dict[int, Section] = {}  # by the line that stands in for each
    page_regions = {page.number: list(_regions(page, grids)) for page in pages}
    page_rows = {number: [row for rows in parts for row in rows] for number, parts in page_regions.items()}
    has_outline = mark_outline(outline, page_rows)
    sections: list[Section] = []
    running: list[Section] = []
    for page in pages:
        for rows in page_regions[page.number]:
            sections += _sections(rows, grids, detect_code)
        if page.turned:
            sections.append(Section("aside", [make_row([line]) for line in page.turned]))
        running += [Section("aside", [make_row([line])]) for line in page.running]
    sections = _with_tables_joined(sections)
    if not has_outline:
        sections = mark_headings(sections, size, len(pages))
    joiner = LineJoiner(row.line.text for rows in page_rows.values() for row in rows)
    waiting = {page.number: page.insets for page in pages if page.insets}
    for section in rejoin(sections):
        first = section.rows[0].line
        for number in list(takewhile(first.page.__ge__, waiting)):
            due = [found for found in waiting[number] if number < first.page or _is_above(found, first.box)]
            write_insets(builder, number, due)
            waiting[number] = [found for found in waiting[number] if found not in due]
            if not waiting[number]:
                del waiting[number]
        write_section(builder, section, joiner)
    for number, descriptions in waiting.items():
        write_insets(builder, number, descriptions)
    for section in running:  # last, where they part no sentence and no table
        write_section(builder, section, joiner)


def _is_above(description: Inset, line: Rectangle) -> bool:
    """Whether the line is under the figure, in the same column. A figure's last labels are within its box."""
    x0, _, x1, y1 = description.box
    return line[3] > y1 - 1 and line[0] < x1 and x0 < line[2]


def write_insets(builder: DocumentBuilder, page: int, descriptions: list[Inset]) -> None:
    for text, box, kind in descriptions:
        builder.add_pieces(kind, [Piece(text, page, box)])


def _regions(page: Page, grids: dict[int, Section]) -> Iterator[list[Row]]:
    """Yields the rows of each of the page's regions. A ruled table is one row, and is entered in `grids`."""
    lines = page.lines
    for table, own in ruled_tables(page):
        taken, holder = set(map(id, own)), stand_in(own)
        if len(taken.intersection(map(id, lines))) == len(taken):  # else it lies within another
            rows = [make_row(row) for row in group_by_baseline(own)]
            grids[id(holder)] = Section("table", [Row([holder], holder), *rows], table=table)
            lines = [holder if line is own[0] else line for line in lines if id(line) not in taken or line is own[0]]
    for region in regions(lines):
        rows = [make_row(row) for row in group_by_baseline(line for line in region if id(line) not in grids)]
        if holders := [Row([line], line) for line in region if id(line) in grids]:
            rows = sorted(rows + holders, key=lambda row: row.line.baseline)
        yield rows


def _sections(rows: list[Row], grids: dict[int, Section], detect_code: bool) -> list[Section]:
    measure = Measure.of(rows)
    sections: list[Section] = []
    for is_grid, group in groupby(rows, lambda row: id(row.line) in grids):
        own, done = list(group), 0
        if is_grid:
            sections += [grids[id(row.line)] for row in own]
            continue
        for start, end in find_tables(own):
            sections += group_rows(own[done:start], measure, detect_code)
            sections.append(Section("table", own[start:end], table=arrange(own[start:end])))
            done = end
        sections += group_rows(own[done:], measure, detect_code)
    sections[0].opens_region = True
    return sections


def _with_tables_joined(sections: list[Section]) -> list[Section]:
    """Returns the sections with a table that runs on to the top of the next page as one."""
    joined: list[Section] = []
    for section in sections:
        last = next((one for one in reversed(joined[-2:]) if one.kind != "aside"), None)
        is_next = last and section.rows[0].line.page == last.rows[-1].line.page + 1
        if last and is_next and last.table and section.table and last.table.take_up(section.table):
            last.rows += section.rows
        else:
            joined.append(section)
    return joined
