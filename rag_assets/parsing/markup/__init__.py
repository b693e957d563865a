"""Reads DOCX, PPTX, HTML and EPUB through docling, and adds what it leaves out."""
