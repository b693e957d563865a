"""Rewrites a question into the words that are searched for."""
