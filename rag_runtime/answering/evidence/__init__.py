"""Finds, within the passages, the whole units of text that answer."""
