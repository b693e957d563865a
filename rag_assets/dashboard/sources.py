"""The passages under an answer. Each opens to its text and, if it is cited from a PDF, its page."""

from base64 import b64encode
from collections.abc import Sequence

from rag_assets.dashboard.markup import Span, aside, notice, passage_text, place
from rag_assets.dashboard.pdf_pages import Page, highlighted_pages
from rag_runtime import Citation, Index, Passage, RagError


def source_list(index: Index, passages: Sequence[Passage], citations: Sequence[Citation]) -> str:
    """`index` must be pinned to the release that the passages came from."""
    cited: list[str] = []
    others: list[str] = []
    for number, passage in enumerate(passages, 1):
        quotes = [_span(citation) for citation in citations if citation.marker == number]
        (cited if quotes else others).append(_source(index, number, passage, quotes, bool(quotes) and not cited))
    groups = {"Cited": cited, "Also retrieved" if cited else "Retrieved": others}
    return "".join(f'<div class="rag-heading">{name}</div>{"".join(items)}' for name, items in groups.items() if items)


def _span(citation: Citation) -> Span:
    return citation.start, citation.start + len(citation.quote)


def _source(index: Index, number: int, passage: Passage, quotes: list[Span], is_open: bool) -> str:
    marks = ("quote" * any(start <= at < end for start, end in quotes) for at in range(passage.start, passage.end))
    pages = ""
    if quotes and passage.metadata.get("format") == "pdf":
        try:
            pages = "".join(map(_figure, highlighted_pages(index, passage.document, quotes)))
        except RagError as error:
            pages = notice(str(error), "warning")
    # A browser opens <details> by itself when a link points into it.
    return (
        f'<details class="rag-source"{" open" * is_open}><summary><span class="rag-marker">{number}</span>'
        f'{place(passage)}<span class="rag-aside score">score {passage.score:.2f}</span></summary>'
        f'<div class="body" id="source-{number}"><div>{passage_text(passage, marks)}</div>'
        f"{pages and f'<div>{pages}</div>'}</div></details>"
    )


def _figure(page: Page) -> str:
    highlights = "".join(
        f'<span style="left:{x0:.2%};top:{y0:.2%};width:{x1 - x0:.2%};height:{y1 - y0:.2%}"></span>'
        for x0, y0, x1, y1 in page.highlights
    )
    # Inline, since Streamlit serves media files without checking the Host header.
    image = f'<img alt="Page {page.number}" src="data:image/jpeg;base64,{b64encode(page.jpeg).decode()}">'
    return f'{aside(f"Page {page.number}")}<div class="rag-page">{image}{highlights}</div>'
