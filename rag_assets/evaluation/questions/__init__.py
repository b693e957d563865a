"""Reads, stores and drafts question sets, and finds their evidence in the documents."""
