"""Lays out a reply or a part of a document as HTML: paragraphs, headings, code and tables, with spans marked."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from markupsafe import Markup, escape

from rag_assets.dashboard.rendering.markup import action
from rag_assets.evaluation.questions.marks import Exchange
from rag_runtime.answering.evidence.tables import cell_spans, lines
from rag_runtime.answering.markers import markers_in
from rag_runtime.answering.replies import without_notes
from rag_runtime.document import CELL_SEPARATOR, Block
from rag_runtime.sentences import Span, sentences

Tag = tuple[int, int, Markup]  # a span, and the HTML to put around its text, with {} for that
QUOTE = Markup('<mark class="quote">{}</mark>')
_CODE_OR_LINE = re.compile(r"```.*?(?:```|\Z)|[^\n]+", re.DOTALL)


@dataclass(frozen=True)
class Layout:
    text: str
    tags: Sequence[Tag] = ()
    choosable: Callable[[Span], Markup] | None = None  # gives the attributes of a sentence or a row to click

    def inline(self, start: int, end: int) -> Markup:
        tags = [tag for tag in self.tags if tag[0] < end and start < tag[1]]
        edges = sorted({start, end, *(min(end, max(start, edge)) for tag in tags for edge in tag[:2])})
        html = Markup()
        for left, right in pairwise(edges):
            piece = escape(self.text[left:right])
            for first, last, wrapper in tags:
                piece = wrapper.format(piece) if first <= left < last else piece
            html += piece
        return html

    def blocks(self, blocks: Iterable[Block]) -> Markup:
        html = Markup()
        for is_table, group in groupby(blocks, lambda block: block.kind.startswith("table")):
            own = Markup().join(map(self._rows if is_table else self._block, group))
            html += (
                Markup('<div class="rag-table" tabindex="0"><table>{}</table></div>').format(own) if is_table else own
            )
        return html

    def _block(self, block: Block) -> Markup:
        if block.kind in ("sheet", "heading"):
            start = block.end - len(self.text[block.start : block.end].lstrip("# "))
            return Markup('<h4 dir="auto">{}</h4>').format(self.inline(start, block.end))
        return Markup('<p class="{}" dir="auto">{}</p>').format(block.kind, self._sentences(block.start, block.end))

    def _sentences(self, start: int, end: int) -> Markup:
        if self.choosable is None:
            return self.inline(start, end)
        html = Markup()
        for span in sentences(self.text, start, end):
            sentence = Markup('<span role="button" {}>{}</span>').format(self.choosable(span), self.inline(*span))
            html, start = html + self.inline(start, span[0]) + sentence, span[1]
        return html

    def _rows(self, block: Block) -> Markup:
        is_header = block.kind == "table_header"
        cell = Markup('<th dir="auto">{}</th>' if is_header else '<td dir="auto">{}</td>')
        return Markup().join(
            Markup("<tr {}>{}</tr>").format(
                self.choosable(row) if self.choosable and not is_header else "",
                Markup().join(cell.format(self.inline(*span)) for span in cell_spans(self.text, row)),
            )
            for row in lines(self.text, block.start, block.end)
            if row[0] < row[1]
        )


def reply_text(exchange: Exchange) -> Markup:
    """Returns a reply with its markers as buttons, and the claims marked that are not supported."""
    answer = exchange.answer
    text = without_notes(answer.text, answer.reason, answer.warnings)
    cited = {citation.marker for citation in answer.citations}
    tags: list[Tag] = [
        (found.start(), found.end(), _marker(exchange, int(found[1])))
        for found in markers_in(text)
        if int(found[1]) in cited
    ]
    tags += [
        (claim.start, claim.end, Markup('<mark class="{0}" title="{0}">{{}}</mark>').format(claim.verdict))
        for claim in answer.claims
        if claim.verdict != "supported"
    ]
    return Layout(text, tags).blocks(_blocks_of(text))


def _marker(exchange: Exchange, number: int) -> Markup:
    button = Markup('<button class="rag-marker" aria-label="Open source {0}" {1}>{0}</button>')
    return button.format(number, action("citation", exchange.id, number))


def _blocks_of(text: str) -> Iterable[Block]:
    """Finds a reply's code and tables. A table is two or more lines of cells, one after the other."""
    parts = list(_CODE_OR_LINE.finditer(text))
    for has_cells, group in groupby(parts, lambda part: CELL_SEPARATOR in part[0] and not part[0].startswith("```")):
        own = list(group)
        for part in own:
            is_row = has_cells and len(own) > 1
            yield Block(*part.span(), "table_rows" if is_row else "code" if part[0].startswith("```") else "paragraph")
