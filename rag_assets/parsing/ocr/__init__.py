"""Reads pictures of pages into the positioned lines that the PDF layout code takes."""
