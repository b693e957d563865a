"""Reads DOCX as Word would show it."""
