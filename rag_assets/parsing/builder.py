"""Assembles a parsed document block by block, so that no parser counts offsets."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rag_runtime.document import CELL_SEPARATOR, Block, BlockKind, Box, FieldValue, PageSpan, ParsedDocument

Rectangle = tuple[float, float, float, float]


class Piece(NamedTuple):
    """Part of a block, such as a printed line. It carries its own trailing space or line break."""

    text: str
    page: int = 0  # 0 where the format has no pages
    box: Rectangle | None = None


class DocumentBuilder:
    def __init__(self) -> None:
        self.warnings: list[str] = []
        self.awaits: set[str] = set()
        self.incomplete = False
        self._parts: list[str] = []
        self.length = 0
        self._blocks: list[Block] = []
        self._pages: list[PageSpan] = []
        self._boxes: list[Box] = []

    def add(self, kind: BlockKind, text: str, *, level: int = 0, page: int = 0) -> None:
        self.add_pieces(kind, [Piece(text.strip(), page)], level=level)

    def add_pieces(self, kind: BlockKind, pieces: Sequence[Piece], *, level: int = 0) -> None:
        pieces = [piece for piece in pieces if piece.text.strip()]
        if not pieces:
            return
        pieces[0] = pieces[0]._replace(text=pieces[0].text.lstrip())
        pieces[-1] = pieces[-1]._replace(text=pieces[-1].text.rstrip())
        if self._blocks:
            self._write("\n" if kind == "table_rows" and self._blocks[-1].kind == "table_header" else "\n\n")
        start = self.length
        for piece in pieces:
            self._place(piece)
        self._blocks.append(Block(start, self.length, kind, level))

    def add_table(self, header: Iterable[Iterable[str]], rows: Iterable[Iterable[str]], *, page: int = 0) -> None:
        """The header may have several rows, or none."""
        self.add("table_header", "\n".join(filter(None, map(row_text, header))), page=page)
        self.add("table_rows", "\n".join(filter(None, map(row_text, rows))), page=page)

    def add_document(self, document: ParsedDocument, *, under: int = 0, page: int = 0) -> None:
        """Adds the text of another document, with its headings below the level `under`."""
        for start, end, kind, level in document.blocks:
            if kind in ("heading", "sheet"):
                kind, level = "heading", level + 1 + under
            if kind != "navigation":
                self.add(kind, document.text[start:end], level=level if kind == "heading" else 0, page=page)
        self.awaits.update(document.awaits)
        self.incomplete |= document.incomplete

    def build(
        self, *, title: str = "", page_count: int = 0, fields: dict[str, FieldValue] | None = None
    ) -> ParsedDocument:
        return ParsedDocument(
            text="".join(self._parts),
            title=" ".join(title.split()),
            blocks=self._blocks,
            pages=self._pages,
            boxes=self._boxes,
            page_count=page_count,
            fields=fields or {},
            warnings=list(dict.fromkeys(self.warnings)),
            awaits=sorted(self.awaits),
            incomplete=self.incomplete,
        )

    def _write(self, text: str) -> None:
        self._parts.append(text)
        self.length += len(text)

    def _place(self, piece: Piece) -> None:
        start, end = self.length, self.length + len(piece.text.rstrip())
        self._write(piece.text)
        if piece.box:
            self._boxes.append(Box(start, end, piece.page, *piece.box))
        if self._pages and self._pages[-1].page == piece.page:
            self._pages[-1] = PageSpan(self._pages[-1].start, end, piece.page)
        elif piece.page:
            self._pages.append(PageSpan(start, end, piece.page))


def row_text(cells: Iterable[str]) -> str:
    """One table row on one line. Empty cells before the last filled one stay, so that columns line up."""
    texts = [" ".join(cell.split()) for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    return CELL_SEPARATOR.join(texts).strip()
