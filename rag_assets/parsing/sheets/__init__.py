"""Reads workbooks and delimited text row by row: docling would need gigabytes for a long sheet."""
