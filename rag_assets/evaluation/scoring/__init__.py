"""Measures one chunker with one retriever, question by question."""
