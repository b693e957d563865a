"""Reads PDFs: first each page into positioned lines, then the layout of those lines into blocks."""

from rag_assets.parsing.pdf.reader import parse

__all__ = ["parse"]
