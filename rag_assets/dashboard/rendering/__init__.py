"""Turns answers, documents and scores into escaped HTML and charts."""
