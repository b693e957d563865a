"""Measures each chunker and retriever on a question set, and says how sure the result is."""
